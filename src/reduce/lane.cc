#include "reduce/lane.h"

#include <algorithm>
#include <cstring>

#include "reduce/kernels.h"

namespace shunter::reduce {
namespace {

constexpr int kRoundsPerTurn = 8;
constexpr uint64_t kLargestShard = uint64_t{1} << 60U;

}  // namespace

Lane::Lane(Loop& loop, uint32_t size, std::function<void()> on_end)
    : Task(loop),
      capacity_(RingCapacity(size)),
      on_end_(std::move(on_end)),
      members_(size),
      sums_(capacity_),
      inputs_(size) {}

void Lane::Join(uint32_t rank, const NewStream& connection) {
  Member& member = members_.at(rank);
  Schedule();
  if (member.stream) return;
  member.ring = Ring(capacity_);
  member.stream = connection(*this);
}

void Lane::Run() {
  for (int round = 1;; ++round) {
    const bool received = Receive();
    const bool summed = Sum();
    if (const bool sent = Send(); !received && !summed && !sent) break;
    if (round == kRoundsPerTurn) return Schedule();
  }
  // One that leaves early may have all its sums, while the others are still getting theirs.
  if (std::ranges::none_of(members_, &Member::IsPresent)) std::exchange(on_end_, nullptr)();
}

bool Lane::Receive() {
  const uint64_t limit = summed_ + capacity_;
  bool moved = false;
  for (Member& member : members_) {
    if (!member.stream || !member.stream->MayReceive() || member.received == limit) continue;
    const size_t count = member.stream->Receive(member.ring.Range(member.received, limit));
    member.received += count;
    moved = moved || count > 0;
  }
  return moved;
}

bool Lane::Sum() {
  uint64_t limit = LeastSent() + capacity_;
  for (const Member& member : members_) limit = std::min(limit, member.received);
  limit -= limit % kUnit;

  const uint64_t start = summed_;
  while (summed_ < limit && !jammed_) {
    for (size_t rank = 0; rank < members_.size(); ++rank)
      inputs_[rank] = members_[rank].ring.At(summed_);
    if (summed_ == shard_end_) {
      jammed_ = !StartShard();
      continue;
    }
    const size_t bytes = std::min(std::min(limit, shard_end_) - summed_, sums_.ToWrap(summed_));
    BestKernels().combine(signature_.wire_type, signature_.op, signature_.divisor, inputs_,
                          sums_.At(summed_), bytes);
    summed_ += bytes;
    if (signature_.sequence > 0 && signature_.count > 0) tensor_bytes_ += bytes;
  }
  return summed_ > start;
}

bool Lane::StartShard() {
  ShardHeader header;
  std::memcpy(&header, inputs_.front(), kUnit);
  const auto agrees = [&](const std::byte* other) {
    return std::memcmp(other, &header, kUnit) == 0;
  };
  if (!std::ranges::all_of(inputs_, agrees) || !header.signature.IsValid() ||
      header.bytes > kLargestShard) {
    return false;
  }
  std::memcpy(sums_.At(summed_), &header, kUnit);
  signature_ = header.signature;
  summed_ += kUnit;
  shard_end_ = summed_ + Padded(header.bytes);
  return true;
}

// To the members that are level with each other, which is usually all of them.
bool Lane::SendSharedPages() {
  constexpr size_t kLeastMembers = 4;
  constexpr uint64_t kLeastBytes = uint64_t{32} << 10U;
  const uint64_t from = LeastSent();
  const auto is_level = [from](const Member& member) {
    return member.sent == from && member.IsPresent() && member.stream->MaySend();
  };
  if (summed_ - from < kLeastBytes ||
      std::cmp_less(std::ranges::count_if(members_, is_level), kLeastMembers))
    return false;
  thread_local FanOut shared;
  if (shared.Hold(sums_.Range(from, summed_)) == 0) return false;
  for (Member& member : members_) {
    if (is_level(member)) member.sent += member.stream->SendShared(shared);
  }
  return true;
}

bool Lane::Send() {
  const uint64_t least = LeastSent();
  for (uint64_t reached = least; SendSharedPages() && reached < LeastSent();) reached = LeastSent();
  bool moved = LeastSent() > least;
  for (Member& member : members_) {
    if (member.sent == summed_ || !member.IsPresent()) continue;
    const size_t count = member.stream->Send(sums_.Range(member.sent, summed_));
    member.sent += count;
    moved = moved || count > 0;
  }
  return moved;
}

uint64_t Lane::LeastSent() const {
  uint64_t least = summed_;
  for (const Member& member : members_) {
    if (member.IsPresent()) least = std::min(least, member.sent);
  }
  return least;
}

}  // namespace shunter::reduce
