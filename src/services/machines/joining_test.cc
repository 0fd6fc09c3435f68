#include "services/machines/joining.h"

#include <gtest/gtest.h>

namespace shunter::machines {
namespace {

TEST(JoinToken, HoldsUntilItsEndAndOnlyForItsOwnCluster) {
  const std::string token = MakeJoinToken("secret", 1000 * kSecond);
  EXPECT_TRUE(CheckJoinToken("secret", token, 1000 * kSecond).ok());
  EXPECT_TRUE(Contains(MessageOf(CheckJoinToken("secret", token, 1001 * kSecond)), "expired"));
  EXPECT_FALSE(CheckJoinToken("other", token, 0).ok());
  for (const std::string& wrong : Strings{"", "join", "join..", "join.9223372036854775807.x",
                                          ReplaceAll(token, "join.1000.", "join.2000.")}) {
    EXPECT_TRUE(absl::IsUnauthenticated(CheckJoinToken("secret", wrong, 0))) << wrong;
  }
}

}  // namespace
}  // namespace shunter::machines
