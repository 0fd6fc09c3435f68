#include "client/launcher/version_range.h"

#include <gtest/gtest.h>

namespace shunter::launcher {
namespace {

TEST(VersionRange, KnowsWhatIsOutside) {
  for (const char* range : {">=1.5", "<1.4.2", ">1.4.2.0", "<=1.4", "==1.4", "1.3", "!=1.4.*",
                            "==2.*", "~=1.3.0", "~1.3", "^0.9", "^1.5", ">=1, <1.4", ">=1.10"})
    EXPECT_TRUE(IsOutsideRange("1.4.2+cpu", range)) << range;
  EXPECT_TRUE(IsOutsideRange("0.3", "^0.2"));
}

TEST(VersionRange, LetsPassWhatIsInsideOrCannotBeTold) {
  for (const char* range :
       {"", "*", ">=1.4.2", "<1.10", "==1.4.2.0", "==1.*", "!=1.4", "~=1.3", "~1.4", "~1", "^1.2",
        ">= 1, < 2", "==1.4.2+cpu", ">=2.0rc1", "^0.1 || ^1"})
    EXPECT_FALSE(IsOutsideRange("1.4.2+cpu", range)) << range;
  EXPECT_FALSE(IsOutsideRange("2.0.dev1", "<1"));
}

}  // namespace
}  // namespace shunter::launcher
