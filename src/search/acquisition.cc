#include "search/acquisition.h"

#include <cmath>

#include "search/normal.h"

namespace shunter::search {
namespace {

using Eigen::Index;

// A logarithm, and its derivatives by a prediction's mean and deviation.
struct Term {
  double value = 0;
  double by_mean = 0;
  double by_deviation = 0;
};

Term ImprovementOn(double threshold, const Prediction& prediction) {
  const double z = (threshold - prediction.mean) / prediction.deviation;
  const Sloped log = LogImprovement(z);
  return {.value = log.value + std::log(prediction.deviation),
          .by_mean = -log.slope / prediction.deviation,
          .by_deviation = (1 - (z * log.slope)) / prediction.deviation};
}

// The expected length of the part of a box's side that lies above the loss.
Term SideOf(double lower, double upper, const Prediction& prediction) {
  const Term whole = ImprovementOn(upper, prediction);
  if (std::isinf(lower)) return whole;
  const Term below = ImprovementOn(lower, prediction);
  const double share = std::min(std::exp(below.value - whole.value), 1 - 1e-12);
  return {.value = whole.value + std::log1p(-share),
          .by_mean = (whole.by_mean - (share * below.by_mean)) / (1 - share),
          .by_deviation = (whole.by_deviation - (share * below.by_deviation)) / (1 - share)};
}

double ExpectedGain(const std::vector<Box>& boxes, const std::vector<Prediction>& predictions,
                    Vector* gradient) {
  const Index count = std::ssize(predictions);
  Array volumes = Array::Zero(std::ssize(boxes));
  Matrix slopes(2 * count, std::ssize(boxes));
  for (Index i = 0; i < std::ssize(boxes); ++i) {
    for (Index j = 0; j < count; ++j) {
      const Term side = SideOf(boxes[i].lower[j], boxes[i].upper[j], predictions[j]);
      volumes[i] += side.value;
      slopes(2 * j, i) = side.by_mean;
      slopes((2 * j) + 1, i) = side.by_deviation;
    }
  }
  const double largest = volumes.maxCoeff();
  const Vector shares = (volumes - largest).exp();
  if (gradient != nullptr) {
    const Vector slope = slopes * shares / shares.sum();
    for (Index j = 0; j < count; ++j) {
      *gradient += slope[2 * j] * predictions[j].mean_gradient +
                   slope[(2 * j) + 1] * predictions[j].deviation_gradient;
    }
  }
  return largest + std::log(shares.sum());
}

double Chance(const Acquisition::Condition& condition, const Vector& x, Vector* gradient) {
  const Prediction prediction = condition.model.Predict(x, gradient != nullptr);
  const double spread = std::hypot(prediction.deviation, std::sqrt(condition.model.Fit().noise));
  const double z = (condition.limit - prediction.mean) / spread;
  const Sloped log = LogProbability(z);
  if (gradient != nullptr) {
    *gradient -= (condition.weight * log.slope / spread) *
                 (prediction.mean_gradient +
                  (z * prediction.deviation / spread) * prediction.deviation_gradient);
  }
  return condition.weight * log.value;
}

}  // namespace

double Acquisition::Worth(const Vector& x, Vector* gradient) const {
  if (gradient != nullptr) gradient->setZero(x.size());
  double worth = 0;
  if (!gains.empty()) {
    std::vector<Prediction> predictions;
    predictions.reserve(objectives.size());
    for (const GaussianProcess& model : objectives)
      predictions.push_back(model.Predict(x, gradient != nullptr));
    worth = ExpectedGain(gains, predictions, gradient);
  }
  for (const Condition& condition : conditions) worth += Chance(condition, x, gradient);
  const Array outward = 2 * x.array() - 1;
  const Array cost = (outward < 0).select(low_end_cost, high_end_cost);
  worth -= (cost * outward.square().square()).sum();
  if (gradient != nullptr) gradient->array() -= 8 * cost * outward.cube();
  return worth;
}

}  // namespace shunter::search
