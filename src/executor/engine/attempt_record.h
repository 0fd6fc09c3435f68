#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "executor/engine/engine.h"
#include "executor/executor.h"
#include "node/supervisor/log_file.h"

namespace shunter::executor {

// What has become of an attempt's replicas: their own statuses, joined with what the engine says.
// Every conclusion is written to the attempt's folder, so the next service draws the same.
class AttemptRecord {
 public:
  // Reads what the folder already holds.
  explicit AttemptRecord(node::AttemptSpec spec);

  const node::AttemptSpec& Ordered() const { return spec_; }
  Observation Observed() const;

  // Reads the replicas' statuses.
  Status Refresh();
  // `engine_status` must be of a survey that began after the attempt was submitted.
  Status Absorb(const EngineStatus& engine_status);
  // Ends every replica that has not ended.
  Status EndAll(const supervisor::Exit& exit);
  // Ends those that have not arrived, and asks the others to end.
  Status Stop(Nanos grace);

  bool HasEnded() const;
  bool HasStarted() const;
  // A replica was ended from outside, and the engine has yet to say why.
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
    // When its supervisor was first seen to have recorded it as lost.
    Nanos lost_since = 0;

    bool HasEnded() const { return status.phase == supervisor::ReplicaStatus::Phase::kEnded; }
  };

  Status Read(size_t index);
  Status SayStop(Nanos grace);
  Status End(size_t index, const supervisor::Exit& exit, bool stopped = false);

  const node::AttemptSpec spec_;
  const node::AttemptFolder folder_;
  std::vector<Entry> entries_;
  Nanos kill_time_ = kNever;
  std::set<std::string, std::less<>> told_;
};

}  // namespace shunter::executor
