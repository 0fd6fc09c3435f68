#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/watcher.h"
#include "executor/engine/engine.h"
#include "executor/executor.h"
#include "node/supervisor/log_file.h"

namespace shunter::executor {

// What every executor is given.
struct Site {
  std::string attempts_folder;
  // The fields that all its attempts' specs share: the program, and the service's folders.
  node::AttemptSpec common;
  Watcher* watcher = nullptr;
  // Called, from another thread, when an attempt may look different. It must be quick.
  std::function<void(const AttemptId&)> on_change;

  node::AttemptFolder FolderOf(const AttemptId& id) const {
    return node::AttemptFolder(Format("{}/{}", attempts_folder, id));
  }
  node::AttemptSpec NewSpec(const AttemptId& id, const node::Gang& gang) const;
};

// What has become of an attempt's replicas: their own statuses, joined with what its executor sees.
// Every conclusion is written to the attempt's folder, so the next service draws the same. One
// thread uses it at a time.
class AttemptRecord {
 public:
  // Reads the conclusions that the folder already holds, and watches its statuses. With
  // `doubts_exits`, a replica that has ended by itself counts as running until TrustExits().
  AttemptRecord(node::AttemptSpec spec, const Site& site, bool doubts_exits = false);

  const node::AttemptSpec& Spec() const { return spec_; }
  Observation Observed() const;

  // Reads the replicas' statuses.
  Status Refresh();
  // Reads those that have changed. A change can go unreported, and on a network file system all do,
  // so with `poll` it reads all once a second.
  Status RefreshChanged(bool poll);
  // `engine_status` must be of a survey that began after the attempt was submitted.
  Status Absorb(const EngineStatus& engine_status);
  // Accepts the exits that were seen up to `time`, as the commands' own doing.
  void TrustExits(Nanos time);
  // Ends every replica that has not ended.
  Status EndAll(const supervisor::Exit& exit, bool stopped = false);
  // Ends those that have not arrived, and asks the others to end.
  Status Stop(Nanos grace);

  bool HasEnded() const;
  bool HasStarted() const;
  // A replica was ended from outside, or may have been, and the engine has yet to say.
  bool AwaitsExplanation() const;
  // kNever unless it was stopped. It is later while a replica is saving its working files.
  Nanos KillTime() const;

  // Adds a line to the job's log, unless it was added before.
  void Tell(supervisor::LogStream stream, std::string_view text);
  // Lets a line be added again.
  void Forget(std::string_view text);

 private:
  struct Entry {
    supervisor::ReplicaStatus status;
    // When it was first seen to have an end that only the engine can explain.
    Nanos unexplained_since = 0;

    bool HasEnded() const { return status.phase == supervisor::ReplicaStatus::Phase::kEnded; }
  };

  Status Read(size_t index);
  Status SayStop(Nanos grace);
  Status End(size_t index, const supervisor::Exit& exit, bool stopped = false);

  const node::AttemptSpec spec_;
  const node::AttemptFolder folder_;
  const bool doubts_exits_;
  std::vector<Entry> entries_;
  Nanos kill_time_ = kNever;
  std::set<std::string, std::less<>> told_;
  Nanos read_at_ = 0;

  Mutex mutex_;
  // The replicas whose statuses have changed. "" stands for all.
  std::set<std::string, std::less<>> changed_ ABSL_GUARDED_BY(mutex_) = {""};
  Watcher::Subscription on_status_;
};

// An attempt whose files cannot be read is stopped and fails alone. It is not started again,
// because nothing tells how far it got.
inline constexpr Nanos kGraceOfDamagedAttempt = 30 * kSecond;

supervisor::Exit DamageIn(const std::string& file);

// Stands for an attempt whose list of replicas is lost. It has `exit` once none of it is `running`.
Observation ObserveWithoutSpec(const node::AttemptFolder& folder, const supervisor::Exit& exit,
                               bool running);

}  // namespace shunter::executor
