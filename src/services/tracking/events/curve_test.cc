#include "services/tracking/events/curve.h"

#include <cmath>
#include <random>

#include "base/testing.h"

namespace shunter::events {
namespace {

TEST(Summarise, KeepsItsLimitAndEveryExtreme) {
  std::mt19937_64 random(2);
  for (int round = 0; round < 200; ++round) {
    Curve curve;
    const uint64_t stride = 1 + (random() >> (16 + (random() % 48)));
    for (int64_t step = -500; curve.size() < 1 + (random() % 3000);) {
      step += static_cast<int64_t>(1 + (random() % stride));
      curve.push_back({.step = step, .value = static_cast<double>(random() % 100'000)});
    }
    const size_t most = 1 + (random() % 60);
    const std::vector<Band> bands = Summarise(curve, most);
    EXPECT_LE(bands.size(), most);
    EXPECT_TRUE(std::ranges::is_sorted(bands, {}, &Band::step));
    EXPECT_EQ(std::ranges::max(bands, {}, &Band::high).high,
              std::ranges::max(curve, {}, &Point::value).value);
    EXPECT_EQ(std::ranges::min(bands, {}, &Band::low).low,
              std::ranges::min(curve, {}, &Point::value).value);
  }
}

TEST(Summarise, PassesOverWhatIsNotFiniteAndTakesAnySteps) {
  const Curve curve = {{.step = INT64_MIN, .value = 1},
                       {.step = INT64_MIN + 1, .value = HUGE_VAL},
                       {.step = INT64_MAX, .value = NAN}};
  const std::vector<Band> bands = Summarise(curve, 2);
  ASSERT_EQ(bands.size(), 2);
  EXPECT_EQ(bands[0].high, 1);
  EXPECT_TRUE(std::isnan(bands[1].mean));
}

}  // namespace
}  // namespace shunter::events
