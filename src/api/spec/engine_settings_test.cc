#include "api/spec/engine_settings.h"

#include <gmock/gmock.h>

namespace shunter::spec {
namespace {

TEST(TeamUrl, NamesTheMachineWhereTheAddressIsEveryOne) {
  EXPECT_EQ(TeamUrl(""), "");
  EXPECT_EQ(TeamUrl("10.0.0.7:8443"), "https://10.0.0.7:8443");
  EXPECT_EQ(TeamUrl("[::1]:8443"), "https://[::1]:8443");
  for (const char* listen : {":8443", "0.0.0.0:8443", "[::]:8443"})
    EXPECT_THAT(TeamUrl(listen), testing::MatchesRegex("https://[^:]*[a-zA-Z1-9][^:]*:8443"));
}

}  // namespace
}  // namespace shunter::spec
