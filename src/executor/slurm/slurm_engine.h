#pragma once

#include <string>

#include "base/mutex.h"
#include "executor/engine/context_router.h"
#include "executor/engine/tool.h"
#include "executor/slurm/batch_job.h"

namespace shunter::executor {

// Slurm, through its commands, as the user who runs the service. An attempt is one batch job, which
// is known by its name, so one whose `sbatch` gave no answer is found all the same.
class SlurmEngine final : public Engine {
 public:
  struct Options {
    std::string partition;
    // For `sbatch`, such as the account.
    Strings options;
    // "apptainer", "pyxis", or "" for whichever there is.
    std::string images;
    // Where Apptainer's are kept.
    std::string images_folder;
    // A folder on each node's own disk, if the nodes share none with the service.
    std::string scratch;
    Nanos poll = 0;
  };

  // The variables that choose among clusters, as they are now.
  static EngineContext CurrentContext();

  SlurmEngine(Options options, const EngineContext& context);

  std::string Name() const override { return "Slurm"; }
  Status CheckSetup() override;
  StatusOr<std::string> Describe() override;
  void Adapt(node::AttemptSpec& spec) const override;
  Status Submit(const node::AttemptSpec& spec, const Submission& submission) override;
  StatusOr<std::vector<EngineStatus>> Survey(
      std::span<const node::AttemptSpec* const> specs) override;
  Nanos SurveyPause() const override { return options_.poll; }
  bool SignalsCommands() const override { return true; }
  Status Release(const node::AttemptSpec& spec) override;

 private:
  // UNAVAILABLE if the controller is out of reach.
  StatusOr<ToolResult> Call(Strings command);
  // The same, and any other failure is an error too.
  StatusOr<Strings> Ask(Strings command);
  StatusOr<std::vector<SlurmNode>> Nodes();
  // "" for pyxis.
  StatusOr<std::string> ImageProgram();
  StatusOr<SlurmImages> PrepareImages(const node::AttemptSpec& spec, const Submission& submission);

  const Options options_;
  const StringMap environment_;
  Mutex nodes_mutex_;
  std::vector<SlurmNode> nodes_ ABSL_GUARDED_BY(nodes_mutex_);
  Nanos nodes_time_ ABSL_GUARDED_BY(nodes_mutex_) = 0;
  // Jobs reach Slurm one at a time, so that its queue has them in their order.
  Mutex sbatch_mutex_;
};

}  // namespace shunter::executor
