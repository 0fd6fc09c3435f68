#pragma once

#include <string>

#include "base/state_folder.h"
#include "executor/gang.h"
#include "jobs/job_paths.h"
#include "jobs/machine.h"
#include "projects/projects.h"
#include "proto/records.pb.h"
#include "proxy/tokens.h"

namespace shunter::jobs {

// Turns a job into the gang of one attempt: Vertex's terms go no further than this.
class GangPlanner {
 public:
  GangPlanner(StateFolder state, const Machine* machine, const proxy::Tokens* tokens,
              projects::Projects* projects, std::vector<executor::Mount> mounts,
              std::string console_url)
      : state_(std::move(state)),
        machine_(machine),
        tokens_(tokens),
        projects_(projects),
        mounts_(std::move(mounts)),
        console_url_(std::move(console_url)) {}

  StatusOr<executor::Gang> Plan(const vertex::CustomJob& job, const JobRun& run) const;

  // Gives a running job that asked for them the links to its shells, and takes them from any other.
  void SetWebAccessUris(vertex::CustomJob& job) const;

 private:
  // Fills in the gang's files, and returns the variables that all of its replicas share.
  StatusOr<StringMap> PlanClients(const vertex::CustomJob& job, const JobRun& run, bool on_engine,
                                  executor::Gang& gang) const;

  StateFolder state_;
  JobPaths paths_{state_};
  const Machine* machine_;
  const proxy::Tokens* tokens_;
  projects::Projects* projects_;
  std::vector<executor::Mount> mounts_;
  std::string console_url_;
};

}  // namespace shunter::jobs
