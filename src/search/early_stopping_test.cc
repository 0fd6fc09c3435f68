#include "search/early_stopping.h"

#include <cmath>

#include "base/testing.h"
#include "search/forecast.h"

namespace shunter::search {
namespace {

Curve Through(const std::vector<double>& losses, Curve::State state = Curve::State::kFinished) {
  Curve curve{.state = state, .result = losses.back()};
  for (double step = 1; const double loss : losses)
    curve.samples.push_back({.position = step++, .loss = loss});
  return curve;
}

// From 2 above `floor` down towards it.
Curve Decaying(double floor, size_t steps = 20) {
  std::vector<double> losses(steps);
  for (double step = 1; double& loss : losses) loss = floor + (2 * std::exp(-0.5 * step++));
  return Through(losses, steps < 20 ? Curve::State::kStopped : Curve::State::kFinished);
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

TEST(EarlyStoppingTest, TheMedianWaitsForATenthOfTheCurveAndCountsStoppedOnesAsFarAsTheyGot) {
  EXPECT_FALSE(TrailsTheMedian(Decaying(9, 1), Finished(3)));
  EXPECT_TRUE(TrailsTheMedian(Decaying(9, 2), Finished(3)));
  const std::vector<Curve> others = {Decaying(1), Decaying(9, 3), Decaying(9, 3)};
  EXPECT_FALSE(TrailsTheMedian(Decaying(5, 3), others));
  EXPECT_TRUE(TrailsTheMedian(Decaying(5, 4), others));
}

TEST(EarlyStoppingTest, ADecayCurveStopsOnlyOnEvidence) {
  EXPECT_TRUE(IsHopeless({}, Decaying(3.1, 4), Finished(10)));
  EXPECT_FALSE(IsHopeless({}, Decaying(1, 4), Finished(10)));
  EXPECT_FALSE(IsHopeless({}, Decaying(0.5, 4), Finished(10)));
  EXPECT_FALSE(IsHopeless({}, Decaying(3.1, 4), Finished(2)));
  // Nothing tells how a curve goes on past the end of all the others.
  EXPECT_FALSE(IsHopeless({}, Decaying(3.1, 21), Finished(10)));

  // Here those that start worst have ended best.
  std::vector<Curve> crossing;
  for (const double start : {1, 2, 3, 4, 5, 6, 7, 8})
    crossing.push_back(Through({start + 9, 9 - start}));
  EXPECT_FALSE(IsHopeless({}, Through({17.5}), crossing));
  EXPECT_TRUE(IsHopeless({}, Through({10.5}), crossing));
}

TEST(EarlyStoppingTest, TheConvexRuleNeedsEachOfItsConditions) {
  const Curve losing = Decaying(3, 10);
  const Curve::Sample end = Must(ConvexDefeat({}, losing, Finished(6), {}));
  EXPECT_EQ(end.position, 20);
  EXPECT_NEAR(end.loss, 3, 0.05);
  EXPECT_EQ(Must(ConvexDefeat({}, losing, Finished(6), {.last_position = 15})).position, 15);

  EXPECT_FALSE(ConvexDefeat({}, losing, Finished(5), {}));
  EXPECT_FALSE(ConvexDefeat({}, losing, Finished(6), {.least_position = 10}));
  EXPECT_FALSE(ConvexDefeat({}, losing, Finished(20), {.least_samples = 11}));
  EXPECT_FALSE(ConvexDefeat({}, Through(std::vector(10, 3.0)), Finished(6), {}));
  // It is behind, but at this slope it would win.
  EXPECT_FALSE(ConvexDefeat({}, Through({5, 4.7, 4.4, 4.1, 3.8}), Finished(6), {}));
}

TEST(ForecastTest, AStoppedCurveEndsAsThoseLikeItDidAndIsSurerTheLaterItStopped) {
  std::vector<Curve> curves = Finished(10);
  for (const size_t steps : {1, 4, 12}) curves.push_back(Decaying(2.1, steps));
  ForecastStopped({}, curves);
  EXPECT_FALSE(curves[0].forecast);
  double deviation = HUGE_VAL;
  for (const Curve& curve : std::span(curves).last(3)) {
    const Forecast forecast = Must(curve.forecast);
    EXPECT_NEAR(forecast.final_loss, 2.1, 0.1);
    EXPECT_LT(forecast.deviation, deviation);
    deviation = forecast.deviation;
  }
}

TEST(ForecastTest, LearnsThatSomeParametersStartSlowlyAndCatchUp) {
  const Space space = {{.low = 0, .high = 1}};
  const auto at = [](double x, const std::vector<double>& losses) {
    Curve curve = Through(losses);
    curve.point = {x};
    return curve;
  };
  std::vector<Curve> curves;
  for (const double x : {0.0, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 1.0})
    curves.push_back(at(x, {5, 1 + (3 * x)}));
  EXPECT_NEAR(Must(ForecastOf(space, at(0.1, {5}), curves, 1)).final_loss, 1.3, 0.2);
  EXPECT_NEAR(Must(ForecastOf(space, at(0.8, {5}), curves, 1)).final_loss, 3.4, 0.2);
}

TEST(ForecastTest, IsFiniteWhateverTheCurves) {
  constexpr auto kStopped = Curve::State::kStopped;
  const std::vector<std::vector<Curve>> cases = {
      {Through({3}, kStopped), Through({2, 1}, kStopped)},
      {Through({1, 1, 1}), Through({1}, kStopped)},
      {Through({1, 1, 1}), Through({2}, kStopped), {.state = kStopped, .result = 4}},
      {Through({1e308, 1, -1e308}), Through({-1e308, 1e308}, kStopped)},
      {Through({3e-320, 2e-320, 0}), Through({1e300, 5}, kStopped), Through({4e-320}, kStopped)},
  };
  for (std::vector<Curve> curves : cases) {
    ForecastStopped({}, curves);
    for (const Curve& curve : curves) {
      if (curve.state != kStopped) continue;
      EXPECT_TRUE(std::isfinite(Must(curve.forecast).final_loss));
      EXPECT_GE(Must(curve.forecast).deviation, 0);
    }
  }
}

}  // namespace
}  // namespace shunter::search
