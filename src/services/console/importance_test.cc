#include "services/console/importance.h"

#include <random>

#include "base/testing.h"

namespace shunter::console {
namespace {

using ::testing::DoubleNear;
using ::testing::Gt;
using ::testing::Lt;

// Three parameters from -1 to 1, and a category out of twenty.
std::vector<double> SharesFor(const std::function<double(double, double, double, int)>& result,
                              int trials = 200, unsigned seed = 5) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<Column> columns = {{}, {}, {}, {.categorical = true}};
  std::vector<double> results;
  for (int trial = 0; trial < trials; ++trial) {
    for (int i = 0; i < 3; ++i) columns[i].values.push_back(uniform(random));
    const int category = static_cast<int>(random() % 20);
    columns[3].values.push_back(category);
    results.push_back(result(columns[0].values.back(), columns[1].values.back(),
                             columns[2].values.back(), category));
  }
  return ImportanceOf(columns, results).shares;
}

TEST(Importance, FollowsTheShareOfVarianceAndIgnoresWhatMerelyHasManyValues) {
  EXPECT_THAT(SharesFor([](double a, double b, double, int) { return (2 * a) + b; }),
              ElementsAre(DoubleNear(0.8, 0.07), DoubleNear(0.2, 0.07), Lt(0.02), Lt(0.02)));
}

TEST(Importance, SeesWhatParametersDoOnlyTogether) {
  EXPECT_THAT(SharesFor([](double a, double, double c, int) { return a * c; }),
              ElementsAre(Gt(0.4), Lt(0.05), Gt(0.4), Lt(0.05)));
}

TEST(Importance, IsNotDecidedByAFewDivergedTrials) {
  const auto result = [](double a, double b, double, int) { return b > 0.97 ? 1e30 : a; };
  EXPECT_GT(SharesFor(result)[0], 0.85);
}

TEST(Importance, TellsAnEffectFromNoise) {
  std::mt19937 random(7);  // NOLINT(*-msc*): the test is seeded.
  const auto noise = [&](double, double, double, int) { return static_cast<double>(random()); };
  const auto effect = [&](double a, double, double, int) {
    return a + (2e-10 * noise(0, 0, 0, 0));
  };
  int false_alarms = 0;
  int found = 0;
  for (unsigned seed = 0; seed < 10; ++seed) {
    for (const int trials : {8, 12, 20, 40})
      false_alarms += std::ranges::max(SharesFor(noise, trials, seed)) > 0 ? 1 : 0;
    found += SharesFor(effect, 25, seed)[0] > 0.8 ? 1 : 0;
  }
  EXPECT_LE(false_alarms, 4);
  EXPECT_GE(found, 9);
}

TEST(Importance, GivesNothingWhenAllResultsAreEqual) {
  EXPECT_THAT(SharesFor([](double, double, double, int) { return 1; }), ElementsAre(0, 0, 0, 0));
}

}  // namespace
}  // namespace shunter::console
