#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "reduce/operation.h"

namespace shunter::reduce {

// One all-reduce under way. It is done once no link touches its buffers any more.
class Request {
 public:
  Request(const Signature& signature, int shards) : signature_(signature), shards_(shards) {}

  const Signature& Asked() const { return signature_; }

  // `failure` is null for a shard that was summed.
  void EndShard(const std::string* failure);

  bool IsDone() const { return shards_ == 0; }
  // False if it is still under way after `patience`. Throws if it failed.
  bool Wait(Nanos patience = kNever) const;
  bool HasSucceeded() const { return IsDone() && !failure_; }

  // For a small tensor, whose sum may come back before every rank has been sent it.
  std::vector<std::byte> input_copy;
  // Of the shards that leave this machine. Each link compares its progress with theirs.
  uint64_t wire_bytes = 0;
  std::atomic<uint64_t> wire_bytes_back = 0;

 private:
  Signature signature_;
  mutable Mutex mutex_;
  mutable CondVar done_;
  std::atomic<int> shards_;
  std::optional<std::string> failure_;
};

// A rank's operations, shared by the threads that start, move and watch them.
class Ledger {
 public:
  struct Standing {
    uint64_t started = 0;
    // The earliest that has not succeeded.
    std::optional<Signature> oldest;
  };

  // `request` has the sequence number Started(). Throws once the group has failed.
  void Add(std::shared_ptr<const Request> request);
  uint64_t Started() const { return started_; }
  Standing Look();

  // The first reason stands.
  void Fail(const std::string& reason);
  void ThrowIfFailed() const;

  // Users count operations from 1, and not those that measured the network.
  void StartCounting() { uncounted_ = started_.load(); }
  std::string NameOf(uint64_t sequence) const;

 private:
  void ForgetSucceeded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::deque<std::shared_ptr<const Request>> open_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::string> failure_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> started_ = 0;
  std::atomic<uint64_t> uncounted_ = UINT64_MAX;
};

}  // namespace shunter::reduce
