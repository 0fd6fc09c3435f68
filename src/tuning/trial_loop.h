#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "jobs/reconciler.h"
#include "spec/any_job.h"
#include "studies/book.h"
#include "tuning/running_trial.h"

namespace shunter::tuning {

struct Parts {
  store::Store* store;
  jobs::Reconciler* reconciler;
  const jobs::GangPlanner* planner;
  Watcher* watcher;
};

// One live tuning job. A pass looks at its running trials, ends some and begins others, and stores
// all of that in one commit, the new trials' custom jobs included. So a crash can neither lose a
// trial nor run one twice. After an error it must be loaded again.
class TrialLoop {
 public:
  // `wake` is notified when a pass is due.
  static StatusOr<std::unique_ptr<TrialLoop>> Load(const Parts& parts, const std::string& name,
                                                   Event* wake);

  // Returns when the next is due.
  StatusOr<Nanos> Pass();
  Status Cancel();
  bool HasEnded() const { return spec::HasEnded(job_.state()); }

 private:
  // What the pass has yet to store, and to do after that.
  struct Pending {
    bool job = false;
    // Indexes of trials.
    std::set<size_t> trials;
    std::vector<jobs::JobRecord> launches;
    std::vector<logs::ServiceLine> lines;
    Strings used_folders;
  };

  TrialLoop(const Parts& parts, Event* wake) : parts_(parts), wake_(wake) {}

  void Watch(size_t index, TrialReports reports);
  Status Look(size_t index);
  void TakeMeasurements(size_t index);
  void End(size_t index, const vertex::CustomJob& custom);
  // Begins as many trials as it may. If it never will again, says why.
  StatusOr<std::optional<std::string>> Launch();
  Status LaunchTrial(size_t index);
  void Finish(const std::string& reason);
  Status Commit();
  Status CancelUnwanted();

  Parts parts_;
  Event* wake_;
  // Without its trials, which are the book's.
  vertex::HyperparameterTuningJob job_;
  studies::Book book_;
  std::map<size_t, std::unique_ptr<RunningTrial>> running_;
  std::set<size_t> cancelled_;
  bool exhausted_ = false;
  Pending pending_;
};

}  // namespace shunter::tuning
