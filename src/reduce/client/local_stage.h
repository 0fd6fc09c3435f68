#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "reduce/client/carrier.h"
#include "reduce/client/segments.h"
#include "reduce/client/shared_memory.h"

namespace shunter::reduce {

// A rank's thread that takes operations through its machine's shared memory, a segment at a time:
// each rank writes its input, each combines a slice of all inputs, the leader exchanges the result
// with the other machines, and each rank reads its output. The four steps overlap.
class LocalStage : public Carrier {
 public:
  using Exchanger = std::function<void(const Transfer&)>;

  // `exchanger` is for the leader, if there are other machines.
  LocalStage(const SharedMemory& memory, const Placement& placement, Exchanger exchanger);
  ~LocalStage() override { Stop(); }

  // In the same order on every rank.
  void Start(const std::shared_ptr<Request>& request, const Operands& operands);

  void Look(Traffic& traffic) const override;
  void Abort(const std::string& reason) override;
  // Returns once its thread has ended.
  void Stop();

 private:
  using Counter = std::atomic<uint64_t> SharedMemory::Rank::*;

  struct Operation {
    std::shared_ptr<Request> request;
    Segments segments;
    // The number of its first segment, among those of all operations.
    uint64_t first = 0;
  };

  void Run();
  // Each of these does at most one segment, and returns whether it did.
  bool Write();
  bool Combine();
  bool StartExchange();
  bool EndExchange();
  bool Read();

  void CombineSlice(const Operation& operation, uint64_t segment);
  uint64_t SlicesOf(const Operation& operation, uint64_t segment) const;
  const Operation& OperationWith(uint64_t segment) const;
  uint64_t Least(Counter counter) const;
  void Raise(Counter counter, size_t ranks_to_wake = SIZE_MAX);

  const SharedMemory& memory_;
  const Placement& placement_;
  Exchanger exchanger_;
  std::span<SharedMemory::Rank> ranks_;
  SharedMemory::Rank& own_;

  Mutex mutex_;
  std::vector<Operation> arrived_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::string> failure_ ABSL_GUARDED_BY(mutex_);

  // Only the stage's thread uses these.
  std::deque<Operation> operations_;
  uint64_t known_segments_ = 0;
  std::deque<std::shared_ptr<Request>> exchanging_;
  std::vector<const std::byte*> inputs_;

  std::thread thread_;
};

}  // namespace shunter::reduce
