#include "reduce/client/segments.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "reduce/kernels.h"

namespace shunter::reduce {
namespace {

// An integer average must not wrap, and a machine's sum could. So the two halves of each number are
// summed apart, and put together for the division.
struct Halves {
  int64_t high = 0;
  int64_t low = 0;
};

constexpr int64_t kHalf = int64_t{1} << 32U;

template <typename Function>
void WithIntegerType(Type type, const Function& function) {
  if (type == Type::kInt8) function(int8_t{});
  if (type == Type::kUint8) function(uint8_t{});
  if (type == Type::kInt32) function(int32_t{});
  if (type == Type::kInt64) function(int64_t{});
}

void SplitIntegers(Type type, const std::byte* from, std::byte* to, uint64_t count) {
  WithIntegerType(type, [&](auto number) {
    for (uint64_t i = 0; i < count; ++i) {
      std::memcpy(&number, from + i * sizeof number, sizeof number);
      const Halves halves{.high = number / kHalf, .low = number % kHalf};
      std::memcpy(to + i * sizeof halves, &halves, sizeof halves);
    }
  });
}

void DivideHalves(Type type, size_t ranks, const std::byte* from, std::byte* to, uint64_t count) {
  WithIntegerType(type, [&](auto number) {
    for (uint64_t i = 0; i < count; ++i) {
      Halves halves;
      std::memcpy(&halves, from + i * sizeof halves, sizeof halves);
      number = static_cast<decltype(number)>((__int128{halves.high} * kHalf + halves.low) /
                                             static_cast<__int128>(ranks));
      std::memcpy(to + i * sizeof number, &number, sizeof number);
    }
  });
}

bool HasPartialResults(const Placement& placement) {
  return placement.Machines() > 1 && placement.AnyShareAMachine();
}

bool SplitsIntegers(const Operands& operands, const Placement& placement) {
  return HasPartialResults(placement) && operands.collective != Collective::kAllgather &&
         operands.op == Operator::kAverage && operands.type >= Type::kInt32;
}

}  // namespace

Signature SignatureOf(const Operands& operands, const Placement& placement, bool narrow_wire) {
  Signature signature{.count = operands.count,
                      .type = operands.type,
                      .wire_type = operands.type,
                      .op = operands.op,
                      .collective = operands.collective,
                      .divisor = static_cast<uint32_t>(placement.RanksByMachine().size())};
  if (operands.collective == Collective::kAllgather) return signature;
  const bool adds = operands.op == Operator::kSum || operands.op == Operator::kAverage;
  const bool rounds = adds || operands.op == Operator::kProduct;
  if (narrow_wire && adds &&
      (operands.type == Type::kFloat32 || operands.type == Type::kBfloat16)) {
    signature.wire_type = Type::kBfloat16;
  } else if (rounds && SizeOf(operands.type) == 2 && HasPartialResults(placement)) {
    // So that the result is still rounded only once.
    signature.wire_type = Type::kFloat32;
  } else if (SplitsIntegers(operands, placement)) {
    signature.wire_type = Type::kInt64;
    signature.divisor = 1;
  }
  return signature;
}

Segments::Segments(const Signature& signature, const Operands& operands, const Placement& placement,
                   uint64_t segment_bytes)
    : signature_(signature),
      operands_(operands),
      placement_(&placement),
      splits_(SplitsIntegers(operands, placement)),
      element_bytes_(splits_ ? sizeof(Halves) : SizeOf(signature.wire_type)),
      elements_in_each_(std::bit_floor(segment_bytes / element_bytes_ /
                                       (signature.collective == Collective::kAllreduce
                                            ? 1
                                            : placement.RanksByMachine().size()))) {}

uint64_t Segments::Count() const {
  return std::max<uint64_t>((signature_.count + elements_in_each_ - 1) / elements_in_each_, 1);
}

uint64_t Segments::ElementsIn(uint64_t segment) const {
  return std::min(elements_in_each_, signature_.count - segment * elements_in_each_);
}

uint64_t Segments::InputBytes(uint64_t segment) const {
  const bool scatters = signature_.collective == Collective::kReduceScatter;
  return PieceBytes(segment) * (scatters ? placement_->RanksByMachine().size() : 1);
}

uint64_t Segments::OffsetOf(uint64_t segment, uint32_t block) const {
  return (block * signature_.count + segment * elements_in_each_) * SizeOf(signature_.type);
}

void Segments::Write(uint64_t segment, std::byte* to) const {
  if (signature_.count == 0) return;
  const auto* input = static_cast<const std::byte*>(operands_.input);
  if (signature_.collective != Collective::kReduceScatter)
    return Encode(input + OffsetOf(segment, 0), to, ElementsIn(segment));
  for (const uint32_t rank : placement_->RanksByMachine()) {
    Encode(input + OffsetOf(segment, rank), to, ElementsIn(segment));
    to += PieceBytes(segment);
  }
}

void Segments::Read(uint64_t segment, const std::byte* from) const {
  if (signature_.count == 0) return;
  auto* output = static_cast<std::byte*>(operands_.output);
  if (signature_.collective == Collective::kReduceScatter)
    from += (placement_->RanksBefore(placement_->OwnMachine()) + placement_->LocalRank()) *
            PieceBytes(segment);
  if (signature_.collective != Collective::kAllgather)
    return Decode(from, output + OffsetOf(segment, 0), ElementsIn(segment));
  for (const uint32_t rank : placement_->RanksByMachine()) {
    Decode(from, output + OffsetOf(segment, rank), ElementsIn(segment));
    from += PieceBytes(segment);
  }
}

void Segments::Encode(const std::byte* from, std::byte* to, uint64_t count) const {
  if (splits_) return SplitIntegers(signature_.type, from, to, count);
  BestKernels().convert(signature_.type, from, signature_.wire_type, to, count);
}

void Segments::Decode(const std::byte* from, std::byte* to, uint64_t count) const {
  if (splits_)
    return DivideHalves(signature_.type, placement_->RanksByMachine().size(), from, to, count);
  BestKernels().convert(signature_.wire_type, from, signature_.type, to, count);
}

}  // namespace shunter::reduce
