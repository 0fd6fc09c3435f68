#include <cmath>

#include "base/testing.h"
#include "search/acquisition.h"
#include "search/classifier.h"
#include "search/normal.h"

namespace shunter::search {
namespace {

Matrix RandomInputs(Eigen::Index count, Random& random) {
  Matrix inputs(count, 3);
  for (Eigen::Index i = 0; i < count; ++i) {
    inputs(i, 0) = random.Uniform();
    inputs(i, 1) = random.Uniform();
    inputs(i, 2) = static_cast<double>(random.Below(3));
  }
  return inputs;
}

Axes MixedAxes() { return {false, false, true}; }

Vector LossesAt(const Matrix& inputs, double pace) {
  Vector losses(inputs.rows());
  for (Eigen::Index i = 0; i < losses.size(); ++i)
    losses[i] = std::exp(std::sin(pace * inputs(i, 0)) + inputs(i, 1)) + inputs(i, 2);
  return losses;
}

GaussianProcess FittedTo(const Matrix& inputs, double pace) {
  return GaussianProcess::FitTo(MixedAxes(), inputs, LossesAt(inputs, pace),
                                Vector::Zero(inputs.rows()), Noise::kUnknown);
}

void ExpectRightGradient(const Differentiable& function, const Vector& x, Eigen::Index count) {
  constexpr double kStep = 1e-5;
  Vector gradient = x;
  Vector unused = x;
  function(x, gradient);
  for (Eigen::Index i = 0; i < count; ++i) {
    Vector nudged = x;
    nudged[i] += kStep;
    const double above = function(nudged, unused);
    nudged[i] -= 2 * kStep;
    const double slope = (above - function(nudged, unused)) / (2 * kStep);
    EXPECT_NEAR(gradient[i], slope, 1e-3 * (1 + std::abs(slope))) << i;
  }
}

TEST(ModelTest, TheEvidenceHasTheGradientThatItClaims) {
  Random random(1, 0);
  const Matrix inputs = RandomInputs(20, random);
  Vector deviations = Vector::Zero(20);
  deviations.tail(8).setLinSpaced(0.1, 1);
  const Evidence evidence(MixedAxes(), inputs, LossesAt(inputs, 5), deviations, Noise::kUnknown);
  for (int round = 0; round < 5; ++round) {
    Vector logs = evidence.Centre();
    for (double& log : logs) log += random.Normal();
    // The last is the skew of the categories, which is fixed.
    logs.tail(1).setZero();
    ExpectRightGradient(std::cref(evidence), logs, logs.size() - 1);
  }
}

TEST(ModelTest, SoHasTheAcquisition) {
  Random random(2, 0);
  const Matrix inputs = RandomInputs(10, random);
  const auto model = [&](double pace) { return FittedTo(inputs, pace); };
  const Acquisition acquisition{.objectives = {model(5), model(9)},
                                .gains = UndominatedBoxes({{-1, 0}, {0, -1}}, {1, 1}, 100),
                                .conditions = {{.model = model(7), .limit = 0, .weight = 2}},
                                .low_end_cost = Array::Ones(3),
                                .high_end_cost = Array::Constant(3, 0.5)};
  const Matrix places = RandomInputs(10, random);
  for (Eigen::Index i = 0; i < places.rows(); ++i) {
    ExpectRightGradient(
        [&](const Vector& x, Vector& slope) { return acquisition.Worth(x, &slope); }, places.row(i),
        2);
  }
}

TEST(ModelTest, PredictsUnseenPlacesAndTakesAnAssumptionAsKnown) {
  Random random(3, 0);
  const Matrix inputs = RandomInputs(60, random);
  auto model = FittedTo(inputs, 3);
  const Matrix places = RandomInputs(20, random);
  const Vector truth = model.Fit().warp(LossesAt(places, 3));
  for (Eigen::Index i = 0; i < places.rows(); ++i)
    EXPECT_NEAR(model.Predict(places.row(i)).mean, truth[i], 0.1);

  Vector unseen = places.row(0);
  unseen[2] = 7;
  EXPECT_GT(model.Predict(unseen).deviation, 0.1);
  model.Assume(unseen, 0.25);
  EXPECT_NEAR(model.Predict(unseen).mean, 0.25, 1e-3);
  EXPECT_LT(model.Predict(unseen).deviation, 0.01);
}

TEST(ModelTest, StretchesTheEndOfAnAxisAtWhichTheLossChangesFast) {
  Random random(6, 0);
  const Matrix inputs = RandomInputs(40, random);
  const Vector losses = (inputs.col(0).array() + 0.03).log().sin() + inputs.col(1).array();
  const Array skews =
      GaussianProcess::FitTo(MixedAxes(), inputs, losses, Vector::Zero(40), Noise::kUnknown)
          .Fit()
          .skews;
  EXPECT_GT(skews[0], 3);
  EXPECT_NEAR(skews[1], 1, 0.3);
  EXPECT_EQ(skews[2], 1);
}

TEST(ModelTest, FindsTheBorderOfFailureThoughSomeFailByChance) {
  Random random(5, 0);
  const auto beyond = [](const Vector& x) { return x[0] + x[1] - 1.2; };
  const Matrix inputs = RandomInputs(100, random);
  std::vector<bool> failed(inputs.rows());
  for (Eigen::Index i = 0; i < inputs.rows(); ++i)
    failed[i] = beyond(inputs.row(i)) > 0 || i % 20 == 0;
  const GaussianProcess model = ClassifyFailures(MixedAxes(), inputs, failed);
  for (Eigen::Index i = 0; i < inputs.rows(); ++i) {
    const double side = beyond(inputs.row(i));
    if (std::abs(side) < 0.15) continue;
    EXPECT_GT(side * model.Predict(inputs.row(i)).mean, 0) << i;
  }
}

TEST(ModelTest, MinimisesAValleyInABox) {
  const Differentiable valley = [](const Vector& x, Vector& gradient) {
    const double across = x[1] - (x[0] * x[0]);
    gradient[0] = (-400 * x[0] * across) - (2 * (1 - x[0]));
    gradient[1] = 200 * across;
    return (100 * across * across) + std::pow(1 - x[0], 2);
  };
  for (const double wall : {2.0, 0.5}) {
    Vector x = Vector::Constant(2, -1);
    Minimise(valley,
             {.lower = Vector::Constant(2, -2),
              .upper = Vector::Constant(2, wall),
              .most_evaluations = 300,
              .tolerance = 1e-14},
             x);
    EXPECT_NEAR(x[0], std::min(wall, 1.0), 1e-3);
    EXPECT_NEAR(x[1], x[0] * x[0], 1e-3);
  }
}

TEST(ModelTest, TheTailsHaveTheirKnownValuesAndNoSeam) {
  EXPECT_NEAR(std::exp(LogProbability(-1.959964).value), 0.025, 1e-7);
  EXPECT_NEAR(std::exp(LogImprovement(0).value), 0.3989423, 1e-7);
  for (const auto function : {LogProbability, LogImprovement}) {
    EXPECT_NEAR(function(-25).value, function(-25 + 1e-9).value, 1e-5);
    EXPECT_NEAR(function(-25).slope, function(-25 + 1e-9).slope, 1e-3);
    EXPECT_TRUE(std::isfinite(function(-1e9).value));
  }
}

TEST(ModelTest, TheFrontAndItsBoxesAgreeWithBruteForce) {
  Random random(4, 0);
  for (size_t size = 1; size <= 4; ++size) {
    const auto draw = [&](double offset) {
      Losses losses(size);
      for (double& loss : losses) loss = static_cast<double>(random.Below(6)) + offset;
      return losses;
    };
    std::vector<Losses> all(12);
    for (Losses& losses : all) losses = draw(0);
    const auto is_dominated = [&](const Losses& losses) {
      return std::ranges::any_of(all, [&](const Losses& one) { return Dominates(one, losses); });
    };
    const std::vector<size_t> front = ParetoFront(all);
    for (size_t i = 0; i < all.size(); ++i)
      EXPECT_NE(std::ranges::binary_search(front, i), is_dominated(all[i]));
    const std::vector<Box> boxes = UndominatedBoxes(all, Losses(size, 5), 10'000);
    for (int probe = 0; probe < 200; ++probe) {
      const Losses at = draw(-0.5);
      const auto holds = [&](const Box& box) {
        return Dominates(box.lower, at) && Dominates(at, box.upper);
      };
      EXPECT_EQ(std::ranges::count_if(boxes, holds), is_dominated(at) ? 0 : 1);
    }
  }
}

}  // namespace
}  // namespace shunter::search
