#include "search/early_stopping.h"

#include <cmath>

#include "base/testing.h"

namespace shunter::search {
namespace {

Curve Through(const std::vector<double>& losses) {
  Curve curve{.final_loss = losses.back()};
  for (double step = 1; const double loss : losses)
    curve.samples.push_back({.position = step++, .loss = loss});
  return curve;
}

// From 2 above `floor` down towards it.
Curve Decaying(double floor, size_t steps = 20, double pace = 0.5) {
  std::vector<double> losses(steps);
  for (double step = 1; double& loss : losses) loss = floor + (2 * std::exp(-pace * step++));
  return Through(losses);
}

std::vector<Curve> Finished(size_t count) {
  std::vector<Curve> curves(count);
  for (double i = 0; Curve& curve : curves) curve = Decaying(1 + (i++ / 4));
  return curves;
}

TEST(EarlyStoppingTest, TheMedianIsOfRunningAveragesAndATieGoesOn) {
  // Up to step 2 their averages are 3, 5 and 9.
  const std::vector<Curve> finished = {Through({4, 2, 0}), Through({6, 4, 0}), Through({9, 9, 0})};
  EXPECT_FALSE(TrailsTheMedian(Through({8, 5}), finished));
  EXPECT_FALSE(TrailsTheMedian(Through({5, 8}), finished));
  EXPECT_TRUE(TrailsTheMedian(Through({8, 5.01}), finished));
  EXPECT_TRUE(TrailsTheMedian(Through({8, 4.01}), {finished[0], finished[1]}));
  EXPECT_FALSE(TrailsTheMedian(Through({8, 5.01}), {}));
  EXPECT_FALSE(TrailsTheMedian({}, finished));
  const Curve flat = Through(std::vector(7, 0.1));
  EXPECT_FALSE(TrailsTheMedian(flat, {flat}));
}

TEST(EarlyStoppingTest, ADecayCurveStopsOnlyOnEvidence) {
  EXPECT_TRUE(IsHopeless(Decaying(3.1, 4), Finished(10)));
  EXPECT_NEAR(Must(ForecastOf(Decaying(2.1, 4), Finished(10))).final_loss, 2.1, 0.25);
  EXPECT_FALSE(IsHopeless(Decaying(1.1, 4), Finished(10)));
  EXPECT_FALSE(IsHopeless(Decaying(0.5, 4), Finished(10)));
  EXPECT_FALSE(IsHopeless(Decaying(3.1, 4), Finished(2)));

  // Here those that start worst have ended best.
  std::vector<Curve> crossing;
  for (const double start : {1, 2, 3, 4, 5, 6, 7, 8})
    crossing.push_back(Through({start + 9, 9 - start}));
  EXPECT_FALSE(IsHopeless(Through({17.5}), crossing));
  EXPECT_TRUE(IsHopeless(Through({10.5}), crossing));
}

TEST(EarlyStoppingTest, TheConvexRuleNeedsEachOfItsConditions) {
  const Curve losing = Decaying(3, 10);
  const Curve::Sample end = Must(ConvexDefeat(losing, Finished(6), {}));
  EXPECT_EQ(end.position, 20);
  EXPECT_NEAR(end.loss, 2.7, 0.4);
  EXPECT_EQ(Must(ConvexDefeat(losing, Finished(6), {.last_position = 15})).position, 15);

  EXPECT_FALSE(ConvexDefeat(losing, Finished(5), {}));
  EXPECT_FALSE(ConvexDefeat(losing, Finished(6), {.least_position = 10}));
  EXPECT_FALSE(ConvexDefeat(losing, Finished(20), {.least_samples = 11}));
  EXPECT_FALSE(ConvexDefeat(Through(std::vector(10, 3.0)), Finished(6), {}));
  // It is behind, but at this slope it would win.
  EXPECT_FALSE(ConvexDefeat(Through({5, 4.7, 4.4, 4.1, 3.8}), Finished(6), {}));
}

}  // namespace
}  // namespace shunter::search
