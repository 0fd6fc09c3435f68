#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "api/spec/job_shape.h"
#include "executor/executor.h"
#include "proto/records.pb.h"
#include "services/logs/job_logs.h"

// Vertex's rules for the life of a job. Nothing here does any I/O: the reconciler stores what
// changed, and only then takes the action.
namespace shunter::jobs {

struct JobRecord {
  vertex::CustomJob job;
  JobRun run;
};

enum class Action : uint8_t {
  kNone,
  kStart,
  kStop,
  // Free the attempt, which has ended.
  kRemove,
  // Nothing of the job is left but the job itself: drop its run record.
  kForget,
};

struct Step {
  // The record was changed, and the job should be looked at again once that is stored.
  bool changed = false;
  std::vector<logs::ServiceLine> lines;
  Action action = Action::kNone;
  // When to look again even if nothing happens.
  Nanos deadline = kNever;
};

JobRun::Verdict MakeVerdict(vertex::JobState state, const Status& error = OkStatus());
JobRun::Verdict CancelledVerdict();
// What the log of a job that ends so ends with.
std::vector<logs::ServiceLine> LastLines(const JobRun::Verdict& verdict);

// The command line and last output of the replica of this name, for an error's message.
using Evidence = std::function<std::string(const std::string&)>;

// Moves a job on by one step, given what its current attempt looks like.
Step Advance(JobRecord& record, const executor::Observation& seen, Nanos now,
             const Evidence& evidence);

// Takes a queued job to its next attempt.
Step Admit(JobRecord& record, const Strings& gpus, const Strings& notices, Nanos now);
// Fails a queued job that has waited for its maxWaitDuration.
Step GiveUp(JobRecord& record, Nanos now);
// Fails a job whose attempt could not be started.
Step Abandon(JobRecord& record, const Status& reason);
// Ends a job for which nothing runs.
Step Finish(JobRecord& record, Nanos now);

// kNever unless the job names one. Vertex's seven days belong to its rented machines.
Nanos TimeoutOf(const vertex::CustomJob& job);
// kNever too until the job has started. Time back in the queue does not count.
Nanos DeadlineOf(const vertex::CustomJob& job, const JobRun& run);
// kNever unless the job names one, and so is its deadline once it has had its turn.
Nanos MaxWaitOf(const vertex::CustomJob& job);
Nanos WaitDeadlineOf(const JobRecord& record);
inline bool IsOutOfRoom(const JobRun& run) { return run.attempt() == 0 || run.is_requeued(); }
// How often a supervisor may restart one replica by itself.
int RestartsInPlace(const vertex::Scheduling& scheduling);

}  // namespace shunter::jobs
