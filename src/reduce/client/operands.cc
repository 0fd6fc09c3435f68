#include "reduce/client/operands.h"

#include "reduce/error.h"

namespace shunter::reduce {

void CheckOperands(const Operands& operands, uint32_t rank, uint32_t size) {
  constexpr uint64_t kMaxElements = uint64_t{1} << 48U;
  if (operands.count > kMaxElements)
    throw Invalid("The count is {}; the limit is {}.", operands.count, kMaxElements);
  if (operands.count == 0) return;
  if (operands.input == nullptr || operands.output == nullptr)
    throw Invalid("A buffer is null, and the count is {}.", operands.count);
  auto whole = reinterpret_cast<uintptr_t>(operands.input);
  auto block = reinterpret_cast<uintptr_t>(operands.output);
  if (operands.collective == Collective::kAllgather) std::swap(whole, block);
  const uint64_t bytes = operands.count * SizeOf(operands.type);
  const bool all = operands.collective == Collective::kAllreduce;
  const bool apart = block + bytes <= whole || whole + bytes * (all ? 1 : size) <= block;
  if (apart || block == whole + bytes * (all ? 0 : rank)) return;
  throw Invalid("The input and the output overlap. Use {}, or two that lie apart.",
                all ? "one buffer" : "this rank's own block of the larger buffer");
}

}  // namespace shunter::reduce
