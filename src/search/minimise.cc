#include "search/minimise.h"

#include <algorithm>
#include <cmath>

namespace shunter::search {
namespace {

// 1 for each axis along which downhill does not lead out of the box.
Vector FreeAxes(const Descent& descent, const Vector& x, const Vector& gradient) {
  const auto blocked = (x.array() <= descent.lower.array() && gradient.array() >= 0) ||
                       (x.array() >= descent.upper.array() && gradient.array() <= 0);
  return 1 - blocked.cast<double>();
}

// The BFGS update of an inverse Hessian, which is empty until some curvature has been seen.
void Learn(const Vector& step, const Vector& change, Matrix& inverse) {
  const double curvature = step.dot(change);
  if (curvature <= 1e-10 * step.norm() * change.norm()) return;
  if (inverse.size() == 0)
    inverse = Matrix::Identity(step.size(), step.size()) * (curvature / change.squaredNorm());
  const Vector mapped = inverse * change / curvature;
  const Vector half = ((1 + change.dot(mapped)) / (2 * curvature)) * step - mapped;
  inverse.noalias() += half * step.transpose();
  inverse.noalias() += step * half.transpose();
}

}  // namespace

double Minimise(const Differentiable& function, const Descent& descent, Vector& x) {
  Vector gradient = Vector::Zero(x.size());
  Vector next_gradient = gradient;
  double value = function(x, gradient);
  Matrix inverse;
  for (int evaluations = 1; evaluations < descent.most_evaluations && std::isfinite(value);) {
    const Vector free = FreeAxes(descent, x, gradient);
    const Vector slope = gradient.cwiseProduct(free);
    if (!slope.allFinite() || slope.isZero(1e-12)) break;
    Vector direction = inverse.size() == 0 ? Vector(-slope) : -(inverse * slope).cwiseProduct(free);
    const double longest = direction.lpNorm<Eigen::Infinity>();
    direction *= inverse.size() == 0 ? descent.first_step / longest
                                     : std::min(1.0, 4 * descent.first_step / longest);
    Vector next;
    double next_value = HUGE_VAL;
    for (double length = 1; evaluations < descent.most_evaluations && length > 1e-6;) {
      next = (x + length * direction).cwiseMax(descent.lower).cwiseMin(descent.upper);
      next_value = function(next, next_gradient);
      ++evaluations;
      const double promised = std::min(gradient.dot(next - x), 0.0);
      if (next_value < value + (1e-4 * promised)) break;
      // To the bottom of the parabola through what is known.
      const double shrink = -promised / (2 * (next_value - value - promised));
      length *= std::isfinite(shrink) ? std::clamp(shrink, 0.1, 0.5) : 0.1;
    }
    if (!(next_value < value)) break;
    const bool settled = inverse.size() > 0 && value - next_value < descent.tolerance;
    Learn(next - x, (next_gradient - gradient).cwiseProduct(free), inverse);
    x = next;
    gradient = next_gradient;
    value = next_value;
    if (settled) break;
  }
  return value;
}

}  // namespace shunter::search
