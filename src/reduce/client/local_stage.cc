#include "reduce/client/local_stage.h"

#include <algorithm>
#include <cstring>

#include "reduce/kernels.h"
#include "reduce/loop.h"

namespace shunter::reduce {
namespace {

using SharedRank = SharedMemory::Rank;

// The leader combines this much sooner than it could wake the others.
constexpr uint64_t kLargestUnsliced = uint64_t{32} << 10U;

}  // namespace

LocalStage::LocalStage(const SharedMemory& memory, const Placement& placement, Exchanger exchanger)
    : memory_(memory),
      placement_(placement),
      exchanger_(std::move(exchanger)),
      ranks_(memory.Ranks()),
      own_(ranks_[placement.LocalRank()]),
      inputs_(ranks_.size()),
      thread_([this] { Run(); }) {}

void LocalStage::Start(const std::shared_ptr<Request>& request, const Operands& operands) {
  const Segments segments(request->Asked(), operands, placement_, memory_.Size().segment_bytes);
  request->Hold();
  {
    const MutexLock lock(mutex_);
    if (failure_) return request->Fail(*failure_);
    arrived_.push_back({.request = request, .segments = segments, .first = own_.queued});
    own_.queued += segments.Count();
  }
  sem_post(&own_.bell);
}

void LocalStage::Look(Traffic& traffic) const {
  traffic.bytes_moved += (own_.written + own_.read) * memory_.Size().segment_bytes;
}

void LocalStage::Abort(const std::string& reason) {
  const MutexLock lock(mutex_);
  if (!failure_) failure_ = reason;
  sem_post(&own_.bell);
}

void LocalStage::Stop() {
  Abort("The group was closed.");
  if (thread_.joinable()) thread_.join();
}

void LocalStage::Run() {
  PrepareThread();
  while (true) {
    // What these rang for is seen below.
    while (sem_trywait(&own_.bell) == 0) continue;
    {
      const MutexLock lock(mutex_);
      std::ranges::move(std::exchange(arrived_, {}), std::back_inserter(operations_));
      known_segments_ = own_.queued;
      if (failure_) {
        for (const Operation& operation : operations_) operation.request->Fail(*failure_);
        return;
      }
    }
    // The wire comes first, and then what the other ranks wait for.
    if (!EndExchange() && !StartExchange() && !Combine() && !Read() && !Write())
      sem_wait(&own_.bell);
  }
}

bool LocalStage::Write() {
  const uint64_t segment = own_.written;
  if (segment == known_segments_ ||
      segment >= Least(&SharedRank::combined) + SharedMemory::kInboxSlots) {
    return false;
  }
  const Operation& operation = OperationWith(segment);
  operation.segments.Write(segment - operation.first,
                           memory_.Inbox(placement_.LocalRank(), segment));
  own_.signatures.at(segment % SharedMemory::kInboxSlots) = operation.request->Asked();
  Raise(&SharedRank::written, SlicesOf(operation, segment));
  return true;
}

bool LocalStage::Combine() {
  const uint64_t segment = own_.combined;
  if (segment == own_.written) return false;
  const Operation& operation = OperationWith(segment);
  if (placement_.LocalRank() < SlicesOf(operation, segment)) {
    // Where signatures differ it never goes on. The ranks then work out who is to blame.
    const auto is_ready = [&](const SharedRank& rank) {
      return rank.written > segment && rank.read + memory_.Size().result_slots > segment &&
             rank.signatures.at(segment % SharedMemory::kInboxSlots) == operation.request->Asked();
    };
    if (!std::ranges::all_of(ranks_, is_ready)) return false;
    CombineSlice(operation, segment);
  }
  Raise(&SharedRank::combined);
  return true;
}

void LocalStage::CombineSlice(const Operation& operation, uint64_t segment) {
  const Signature& asked = operation.request->Asked();
  const uint64_t bytes = operation.segments.InputBytes(segment - operation.first);
  const uint64_t slice = Padded(bytes / SlicesOf(operation, segment) + 1);
  const uint64_t from = std::min(bytes, placement_.LocalRank() * slice);
  const uint64_t size = std::min(slice, bytes - from);
  for (size_t rank = 0; rank < ranks_.size(); ++rank)
    inputs_[rank] = memory_.Inbox(rank, segment) + from;
  std::byte* result = memory_.Result(segment) + from;
  if (asked.collective != Collective::kAllgather) {
    const uint32_t divisor = placement_.Machines() == 1 ? asked.divisor : 1;
    return BestKernels().combine(asked.wire_type, asked.op, divisor, inputs_, result, Padded(size));
  }
  result += placement_.RanksBefore(placement_.OwnMachine()) * bytes;
  for (size_t rank = 0; rank < ranks_.size(); ++rank)
    std::memcpy(result + rank * bytes, inputs_[rank], size);
}

bool LocalStage::StartExchange() {
  const uint64_t segment = own_.exchanged + exchanging_.size();
  if (!exchanger_ || segment == Least(&SharedRank::combined)) return false;
  const Operation& operation = OperationWith(segment);
  const Signature& asked = operation.request->Asked();
  const uint64_t bytes = operation.segments.PieceBytes(segment - operation.first);
  std::byte* all = memory_.Result(segment);
  std::byte* own = all + placement_.RanksBefore(placement_.OwnMachine()) * bytes;
  const auto& request = exchanging_.emplace_back(
      std::make_shared<Request>(asked, [bell = &own_.bell] { sem_post(bell); }));
  exchanger_({.request = request,
              .input = asked.collective == Collective::kAllgather ? own : all,
              .output = asked.collective == Collective::kReduceScatter ? own : all,
              .bytes = bytes});
  request->Release();
  return true;
}

// If it has failed, this stage is about to be aborted too.
bool LocalStage::EndExchange() {
  if (exchanging_.empty() || !exchanging_.front()->HasSucceeded()) return false;
  exchanging_.pop_front();
  ++own_.exchanged;
  for (SharedRank& rank : ranks_.subspan(1)) sem_post(&rank.bell);
  return true;
}

bool LocalStage::Read() {
  const uint64_t segment = own_.read;
  const uint64_t ready =
      placement_.Machines() == 1 ? Least(&SharedRank::combined) : ranks_.front().exchanged.load();
  if (segment == ready) return false;
  const Operation& operation = operations_.front();
  operation.segments.Read(segment - operation.first, memory_.Result(segment));
  Raise(&SharedRank::read);
  if (segment + 1 == operation.first + operation.segments.Count()) {
    operation.request->Release();
    operations_.pop_front();
  }
  return true;
}

uint64_t LocalStage::SlicesOf(const Operation& operation, uint64_t segment) const {
  return operation.segments.InputBytes(segment - operation.first) <= kLargestUnsliced
             ? 1
             : ranks_.size();
}

const LocalStage::Operation& LocalStage::OperationWith(uint64_t segment) const {
  return *std::prev(std::ranges::upper_bound(operations_, segment, {}, &Operation::first));
}

uint64_t LocalStage::Least(Counter counter) const {
  uint64_t least = UINT64_MAX;
  for (const SharedRank& rank : ranks_) least = std::min(least, (rank.*counter).load());
  return least;
}

// Nothing can go on until all have got that far, so only the last one wakes the others.
void LocalStage::Raise(Counter counter, size_t ranks_to_wake) {
  const uint64_t reached = ++(own_.*counter);
  if (Least(counter) < reached) return;
  for (SharedRank& rank : ranks_.first(std::min(ranks_to_wake, ranks_.size()))) {
    if (&rank != &own_ && rank.queued > rank.read) sem_post(&rank.bell);
  }
}

}  // namespace shunter::reduce
