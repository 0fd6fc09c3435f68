#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "services/jobs/reconciler.h"
#include "services/studies/study_state.h"
#include "services/tuning/running_trial.h"
#include "services/tuning/trial_job.h"

namespace shunter::tuning {

struct Parts {
  store::Store* store;
  jobs::Reconciler* reconciler;
  const jobs::JobPaths* paths;
  jobs::JobEvents* events;
  Watcher* watcher;
  const jobs::JobSecrets* secrets;
};

// What a pass has yet to store, and to do after that.
struct Effects {
  std::vector<jobs::JobRecord> launches;
  std::vector<logs::ServiceLine> lines;
  Strings used_folders;
};

// The trials that run one specification, from their launch to their results. A tuning job has one
// stage, and a NAS job may have a second. Which trials to run is for its owner to say.
class Stage {
 public:
  // `plan` has the job's name and labels, and the stage's specification and limit on failures.
  // `effects` must outlive it.
  Stage(const Parts& parts, StageKind kind, vertex::HyperparameterTuningJob plan,
        studies::StudyState state, Controller::Waker wake, Effects* effects)
      : parts_(parts),
        kind_(kind),
        plan_(std::move(plan)),
        study_state_(std::move(state)),
        wake_(std::move(wake)),
        effects_(effects) {}

  // Reads the trials, and takes over those that have not ended.
  Status Load(const store::Snapshot& snapshot);

  studies::StudyState& State() { return study_state_; }
  // For a job whose counts or stopping conditions have changed.
  void Replan(vertex::HyperparameterTuningJob plan) {
    study_state_.spec = plan.study_spec();
    plan_ = std::move(plan);
  }
  size_t RunningCount() const { return running_.size(); }
  // Of the first trial that it has seen start.
  const std::optional<google::protobuf::Timestamp>& FirstStart() const { return first_start_; }
  Nanos NextLook() const;

  // Takes in what has become of the trials that are due for a look.
  Status LookAtTrials();
  // Makes the custom jobs of the study's trials from `first` on.
  Status LaunchFrom(size_t first);
  void StopAll();

  bool HasChanges() const { return !changed_.empty(); }
  Status Store(store::Transaction& transaction);
  // Once that is stored.
  Status CancelUnwanted();

 private:
  void Watch(size_t index, TrialReports reports);
  Status Look(size_t index);
  void TakeMeasurements(size_t index);
  void End(size_t index, const vertex::CustomJob& custom);
  void TellOfEnd(const vertex::Trial& trial);

  Parts parts_;
  StageKind kind_;
  vertex::HyperparameterTuningJob plan_;
  studies::StudyState study_state_;
  Controller::Waker wake_;
  Effects* effects_;
  // All three by the trials' indexes.
  std::map<size_t, std::unique_ptr<RunningTrial>> running_;
  std::set<size_t> cancelled_;
  std::set<size_t> changed_;
  std::optional<google::protobuf::Timestamp> first_start_;
};

}  // namespace shunter::tuning
