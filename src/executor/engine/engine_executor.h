#pragma once

#include <map>
#include <memory>
#include <thread>

#include "base/event.h"
#include "base/mutex.h"
#include "executor/attempt_record.h"
#include "executor/engine/engine.h"
#include "executor/executor.h"

namespace shunter::executor {

// Runs gangs on an engine. Its own calls touch only files: threads of its own call the engine, so
// one that is slow or down holds nothing up, and running jobs are followed all the while.
class EngineExecutor final : public Executor {
 public:
  struct Health {
    int64_t calls = 0;
    // OK unless the engine's last answer was none.
    Status outage;
    // Attempts that have ended and are still being cleared away.
    int clearing = 0;
  };

  EngineExecutor(Site site, std::unique_ptr<Engine> engine);
  ~EngineExecutor() override;

  Status Start(const AttemptId& id, const node::Gang& gang) override;
  StatusOr<Observation> Observe(const AttemptId& id) override;
  Status Stop(const AttemptId& id, Nanos grace) override;
  Status Remove(const AttemptId& id) override;

  Health CheckHealth();

 private:
  enum class Stage : uint8_t { kWaiting, kSubmitted, kCleared };

  struct Attempt {
    Attempt(node::AttemptSpec spec, const Site& site, bool doubts_exits)
        : record(std::move(spec), site, doubts_exits) {}

    AttemptRecord record;
    Stage stage = Stage::kWaiting;
    // A thread is calling the engine about it.
    bool busy = false;
    bool offered = false;
    bool placed = false;
    bool to_remove = false;
    // Outages do not count.
    int failed_releases = 0;
    Nanos retry_time = 0;
  };
  using Pointer = std::shared_ptr<Attempt>;
  // Work() and Watch() are threads. All five release the lock while they call the engine or wait.
  void Work();
  void Watch();
  void Survey() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Submit(Attempt& attempt) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Release(Attempt& attempt) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Attempt& Track(node::AttemptSpec spec) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Null if it never started. Adopts one that an earlier service started.
  StatusOr<Attempt*> Find(const AttemptId& id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Pointer NextTask() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NoteAnswer(const Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Site site_;
  const bool on_network_;

  Mutex mutex_;
  std::map<AttemptId, Pointer> attempts_ ABSL_GUARDED_BY(mutex_);
  // The same, oldest first.
  std::multimap<Nanos, Pointer> queue_ ABSL_GUARDED_BY(mutex_);
  Status outage_ ABSL_GUARDED_BY(mutex_);
  // No submission is tried before this.
  Nanos next_submission_ ABSL_GUARDED_BY(mutex_) = 0;
  std::atomic<bool> quitting_ = false;
  std::atomic<bool> survey_wanted_ = false;
  CondVar work_;
  Event news_;
  const std::unique_ptr<Engine> engine_;
  std::vector<std::thread> threads_;
};

}  // namespace shunter::executor
