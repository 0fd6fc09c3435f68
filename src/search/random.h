#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace shunter::search {

// The standard fixes what an engine gives but not what a distribution makes of it, so a seed would
// not carry from one library to another.
class Random {
 public:
  // Each `stream` of a seed is independent of the others.
  Random(uint64_t seed, uint64_t stream) : engine_(seed + (stream * 0x9E3779B97F4A7C15U)) {}

  // From 0 up to, but without, 1.
  double Uniform() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }
  size_t Below(size_t count) { return engine_() % count; }
  double Normal() {
    const double radius = std::sqrt(-2 * std::log1p(-Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace shunter::search
