#include "api/rpc/path_template.h"

#include "base/testing.h"

namespace shunter::rpc {
namespace {

TEST(PathTemplateTest, BindsVariablesAndTellsVerbsApart) {
  const PathTemplate cancel("/v1/{name=projects/*/jobs/*}:cancel");
  EXPECT_EQ(cancel.Match("/v1/projects/example.com:p/jobs/a%20b:cancel"),
            (StringMap{{"name", "projects/example.com:p/jobs/a b"}}));
  EXPECT_EQ(cancel.Match("/v1/projects/p/jobs/1"), std::nullopt);
  EXPECT_EQ(cancel.Match("/v1/projects//jobs/1:cancel"), std::nullopt);
  EXPECT_EQ(PathTemplate("/v1/{id}").Match("/v1/7:cancel"), std::nullopt);
}

TEST(PathTemplateTest, TwoStarsTakeOneSegmentOrMore) {
  const PathTemplate list("/v1/{name=projects/**}/operations");
  EXPECT_EQ(list.Match("/v1/projects/p/locations/r/operations"),
            (StringMap{{"name", "projects/p/locations/r"}}));
  EXPECT_EQ(list.Match("/v1/projects/operations"), std::nullopt);
}

}  // namespace
}  // namespace shunter::rpc
