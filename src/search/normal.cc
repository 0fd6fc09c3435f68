#include "search/normal.h"

#include <cmath>
#include <numbers>

namespace shunter::search {
namespace {

// Below it erfc() nears underflow, and three terms of the tail's series are good to 1e-6.
constexpr double kFarTail = -25;

double LogDensity(double z) { return -0.5 * ((z * z) + std::log(2 * std::numbers::pi)); }

double Probability(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

}  // namespace

Sloped LogProbability(double z) {
  if (z > kFarTail) {
    const double probability = Probability(z);
    return {.value = std::log(probability), .slope = std::exp(LogDensity(z)) / probability};
  }
  const double q = 1 / (z * z);
  const double ratio = (1 - q + (3 * q * q)) / -z;
  return {.value = LogDensity(z) + std::log(ratio), .slope = 1 / ratio};
}

Sloped LogImprovement(double z) {
  if (z > kFarTail) {
    const double probability = Probability(z);
    const double improvement = (z * probability) + std::exp(LogDensity(z));
    return {.value = std::log(improvement), .slope = probability / improvement};
  }
  const double q = 1 / (z * z);
  const double ratio = q * (1 - (3 * q) + (15 * q * q));
  return {.value = LogDensity(z) + std::log(ratio), .slope = (1 - q + (3 * q * q)) / -z / ratio};
}

}  // namespace shunter::search
