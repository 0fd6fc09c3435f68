#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "reduce/operation.h"

namespace shunter::reduce {

// The arithmetic, for one instruction set. Every set gives the same bits.
struct Kernels {
  std::string_view name;
  // Combines `inputs` in their order, element by element; an average is their sum over `divisor`.
  // `bytes` is a multiple of kUnit, and `output` may be one of the inputs.
  void (*combine)(Type type, Operator op, uint32_t divisor,
                  std::span<const std::byte* const> inputs, std::byte* output, size_t bytes);
  // Copies `count` elements. If the types differ, one is float32 and the other a 16-bit float, to
  // which it rounds to nearest even. No alignment is needed.
  void (*convert)(Type from_type, const std::byte* from, Type to_type, std::byte* to, size_t count);
};

// Those that this processor can run, the fastest first.
std::span<const Kernels> AvailableKernels();

inline const Kernels& BestKernels() { return AvailableKernels().front(); }

}  // namespace shunter::reduce
