#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/rpc/method_table.h"
#include "api/spec/any_job.h"
#include "proto/tuning.pb.h"
#include "services/tuning/stage.h"

namespace shunter::tuning {

// One live tuning or NAS job. A pass looks at its running trials, ends some and begins others, and
// stores all of that in one commit, the new trials' custom jobs included. So a crash can neither
// lose a trial nor run one twice.
class TrialLoop final : public Controller::Resource {
 public:
  static Controller::Loaded Load(const Parts& parts, const std::string& name,
                                 const Controller::Waker& wake);

  StatusOr<std::optional<Nanos>> Reconcile() override;
  Status Cancel(const std::string& member);
  // Lets a tuning job run more trials. If it has ended it goes on, with the software and
  // credentials of `caller`, which are in `trial` as JobService::Prepare() gave them. Returns the
  // job.
  StatusOr<vertex::HyperparameterTuningJob> Extend(const ExtendSearchRequest& request,
                                                   const rpc::Caller& caller, const JobRun& trial);
  bool HasEnded() const { return spec::HasEnded(job_.common.state()); }

 private:
  explicit TrialLoop(const Parts& parts) : parts_(parts) {}

  Status LoadStages(const store::Snapshot& snapshot, const Controller::Waker& wake);
  std::vector<Stage*> Stages() const;
  // Begins as many search trials as it may. If it never will again, says why.
  StatusOr<std::optional<std::string>> LaunchSearch();
  Status LaunchSecondStage();
  void Reopen(const rpc::Caller& caller, const JobRun& trial);
  void Finish(const std::string& reason);
  Status Commit();

  Parts parts_;
  // Without its trials, which are the stages'.
  spec::AnyJob job_;
  bool job_changed_ = false;
  Effects effects_;
  std::unique_ptr<Stage> search_;
  // Null unless a NAS job has a second stage.
  std::unique_ptr<Stage> train_;
  // If the job retrains another's trials, these. They take the place of suggestions.
  std::vector<vertex::Trial> listed_;
  bool exhausted_ = false;
};

}  // namespace shunter::tuning
