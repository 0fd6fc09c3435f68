#include "base/fence.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/testing.h"

namespace shunter {
namespace {

class FenceTest : public ::testing::TestWithParam<Links> {
 protected:
  void SetUp() override {
    Must(MakeFolders(top_ / "outside"));
    Must(WriteFile(top_ / "outside/key", "private"));
    Must(MakeFolders(top_ / "jobs/one/inner"));
    Must(WriteFile(top_ / "jobs/one/inner/own", "mine"));
    FenceEachIn(top_ / "jobs", GetParam());
  }

  std::string Link(const std::string& name, const std::string& target) const {
    std::string path = top_ / ("jobs/one/" + name);
    EXPECT_EQ(symlink(target.c_str(), path.c_str()), 0);
    return path;
  }

  TemporaryFolder top_;
};

TEST_P(FenceTest, NothingOutsideIsReadOrChanged) {
  for (const std::string& folder :
       {Link("a", top_ / "outside"), Link("b", "../../outside"), top_ / "jobs/one/../../outside"}) {
    EXPECT_FALSE(ReadFile(folder + "/key").ok());
    EXPECT_FALSE(ListFolder(folder).ok());
    EXPECT_FALSE(WriteFile(folder + "/key", "").ok());
    EXPECT_FALSE(ReplaceFile(folder + "/key", "", Durability::kSurvivesProcess).ok());
    EXPECT_FALSE(MakeFolders(folder + "/new/deep").ok());
    RemoveTree(folder + "/key").IgnoreError();
  }
  const std::string file = Link("c", top_ / "outside/key");
  EXPECT_FALSE(ReadFile(file).ok());
  EXPECT_FALSE(WriteFile(file, "").ok());
  Must(RemoveTree(top_ / "jobs/one"));
  EXPECT_THAT(Must(ListFolder(top_ / "outside")), ElementsAre("key"));
  EXPECT_EQ(Must(ReadFile(top_ / "outside/key")), "private");
}

TEST_P(FenceTest, LinksThatStayInsideAreReadOnlyIfAllowed) {
  const std::string file = Link("file", "inner/own");
  EXPECT_EQ(ReadFile(file).ok(), GetParam() == Links::kInside);
  EXPECT_FALSE(WriteFile(file, "").ok());
}

TEST_P(FenceTest, APipeHoldsNobodyUp) {
  const std::string pipe = top_ / "jobs/one/pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_TRUE(absl::IsNotFound(ReadFile(pipe).status()));
  EXPECT_TRUE(absl::IsNotFound(WriteFile(pipe, "text")));
}

INSTANTIATE_TEST_SUITE_P(Both, FenceTest, ::testing::Values(Links::kNone, Links::kInside));

}  // namespace
}  // namespace shunter
