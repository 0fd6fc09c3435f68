#pragma once

#include <cstddef>
#include <cstdint>

#include "reduce/client/operands.h"
#include "reduce/client/placement.h"

namespace shunter::reduce {

// Chooses the type in which an operation's partial results are kept and sent, and its divisor.
Signature SignatureOf(const Operands& operands, const Placement& placement, bool narrow_wire);

// An operation cut into segments, and how each lies in shared memory: in the wire type, and in a
// reduce-scatter or an all-gather with a piece of every rank's block, a machine after another.
class Segments {
 public:
  Segments(const Signature& signature, const Operands& operands, const Placement& placement,
           uint64_t segment_bytes);

  // At least 1.
  uint64_t Count() const;
  // Of the segment, or of one rank's piece of it.
  uint64_t PieceBytes(uint64_t segment) const { return ElementsIn(segment) * element_bytes_; }
  // Of what Write() gives.
  uint64_t InputBytes(uint64_t segment) const;

  // Puts this rank's input at `to`.
  void Write(uint64_t segment, std::byte* to) const;
  // Takes this rank's output from the segment's result.
  void Read(uint64_t segment, const std::byte* from) const;

 private:
  uint64_t ElementsIn(uint64_t segment) const;
  // Of the segment's piece of a block, in the user's buffer.
  uint64_t OffsetOf(uint64_t segment, uint32_t block) const;
  void Encode(const std::byte* from, std::byte* to, uint64_t count) const;
  void Decode(const std::byte* from, std::byte* to, uint64_t count) const;

  Signature signature_;
  Operands operands_;
  const Placement* placement_;
  bool splits_;
  uint64_t element_bytes_;
  uint64_t elements_in_each_;
};

}  // namespace shunter::reduce
