#pragma once

#include <cstdint>

#include "reduce/operation.h"

namespace shunter::reduce {

// One rank's buffers for an operation. They overlap only if the smaller is this rank's block of the
// larger, or in an all-reduce if they are the same.
struct Operands {
  const void* input = nullptr;
  void* output = nullptr;
  // In a reduce-scatter or an all-gather, of one rank's block.
  uint64_t count = 0;
  Type type = Type::kFloat32;
  Operator op = Operator::kSum;
  Collective collective = Collective::kAllreduce;
};

// Throws if they are unusable on that rank.
void CheckOperands(const Operands& operands, uint32_t rank, uint32_t size);

}  // namespace shunter::reduce
