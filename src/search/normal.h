#pragma once

// The standard normal distribution's tails, in logarithms, which keep a slope far from any hope.
namespace shunter::search {

struct Sloped {
  double value = 0;
  double slope = 0;
};

// log P(Z < z).
Sloped LogProbability(double z);
// log E[max(z - Z, 0)].
Sloped LogImprovement(double z);

}  // namespace shunter::search
