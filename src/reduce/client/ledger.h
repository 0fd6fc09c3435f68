#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// One operation under way, or a segment of one. Whatever uses its buffers holds it, and it is done
// once nothing does. Its maker has the first hold.
class Request {
 public:
  // `on_done` is called on the thread that lets go last.
  explicit Request(const Signature& signature, std::function<void()> on_done = nullptr)
      : signature_(signature), on_done_(std::move(on_done)) {}

  const Signature& Asked() const { return signature_; }

  void Hold(int times = 1) { holds_ += times; }
  void Release() { LetGo(nullptr); }
  // Releases it too.
  void Fail(const std::string& reason) { LetGo(&reason); }

  bool IsDone() const { return holds_ == 0; }
  // False if it is still under way after `patience`. Throws if it failed.
  bool Wait(Nanos patience = kNever) const;
  bool HasSucceeded() const { return IsDone() && !failure_; }

  // The payload of a barrier.
  std::array<std::byte, kUnit> spare_unit{};

 private:
  void LetGo(const std::string* failure);

  Signature signature_;
  std::function<void()> on_done_;
  mutable Mutex mutex_;
  mutable CondVar done_;
  std::atomic<int> holds_ = 1;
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
  std::optional<std::string> Failure() const;
  void ThrowIfFailed() const;

 private:
  void ForgetSucceeded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::deque<std::shared_ptr<const Request>> open_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::string> failure_ ABSL_GUARDED_BY(mutex_);
  std::atomic<uint64_t> started_ = 0;
};

// Operation 0 is the forming of the group.
std::string OperationNamed(uint64_t sequence);

}  // namespace shunter::reduce
