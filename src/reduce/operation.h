#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace shunter::reduce {

// The numbers of these are on the wire and in the C interface: add at the end.
enum class Type : uint8_t {
  kFloat32,
  kFloat64,
  kFloat16,
  kBfloat16,
  kInt32,
  kInt64,
  kInt8,
  kUint8,
};
enum class Operator : uint8_t { kSum, kAverage, kProduct, kMin, kMax };
enum class Collective : uint8_t { kAllreduce, kReduceScatter, kAllgather };

inline constexpr int kTypes = 8;
inline constexpr int kOperators = 5;

size_t SizeOf(Type type);

// What every rank must agree on for one operation.
struct Signature {
  // Its place among the group's operations, from 0.
  uint64_t sequence = 0;
  // In a reduce-scatter or an all-gather, of one rank's block.
  uint64_t count = 0;
  Type type = Type::kFloat32;
  Type wire_type = Type::kFloat32;
  Operator op = Operator::kSum;
  Collective collective = Collective::kAllreduce;
  // What an average divides by. It is not the number of inputs where those are machines' sums.
  uint32_t divisor = 1;

  bool operator==(const Signature&) const = default;
  bool IsValid() const;
};

// "the sum of 1000 float32".
std::string Describe(const Signature& signature);

}  // namespace shunter::reduce
