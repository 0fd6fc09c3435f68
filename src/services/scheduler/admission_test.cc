#include "services/scheduler/admission.h"

#include "base/testing.h"

namespace shunter::scheduler {
namespace {

TEST(DealGpusTest, DealsRunsAndSharesOnlyWhenThereAreTooFew) {
  using Dealt = std::vector<Strings>;
  EXPECT_EQ(DealGpus({"0", "1", "2", "3"}, std::vector{2, 0, 2}),
            (Dealt{{"0", "1"}, {}, {"2", "3"}}));
  EXPECT_EQ(DealGpus({"0", "1", "2"}, std::vector{4, 4}), (Dealt{{"0", "1"}, {"2"}}));
  EXPECT_EQ(DealGpus({"0"}, std::vector{2, 2}), (Dealt{{"0"}, {"0"}}));
  EXPECT_EQ(DealGpus({}, std::vector{2}), Dealt(1));
}

}  // namespace
}  // namespace shunter::scheduler
