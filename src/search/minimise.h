#pragma once

#include <Eigen/Core>
#include <functional>

namespace shunter::search {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;

// Returns the value at its first argument, and sets the second to the gradient there. Infinity
// means that the place is of no use.
using Differentiable = std::function<double(const Vector&, Vector&)>;

struct Descent {
  Vector lower;
  Vector upper;
  // The length of the first step, along the axis that moves most.
  double first_step = 1;
  int most_evaluations = 50;
  // It stops once a step gains less.
  double tolerance = 1e-4;
};

// Projected BFGS in a box. It moves `x` downhill, and returns the value there. Its limit is a count
// and not a time, so the result does not depend on the machine's load.
double Minimise(const Differentiable& function, const Descent& descent, Vector& x);

}  // namespace shunter::search
