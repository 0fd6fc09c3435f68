#pragma once

#include <string>

#include "api/auth/client_setup.h"
#include "api/auth/tokens.h"
#include "base/recent_cache.h"
#include "base/state_folder.h"
#include "node/gang.h"
#include "proto/records.pb.h"
#include "services/jobs/confiner.h"
#include "services/jobs/job_paths.h"
#include "services/jobs/machine.h"
#include "services/projects/projects.h"

namespace shunter::jobs {

// Turns a job into the gang of one attempt: Vertex's terms go no further than this.
class GangPlanner {
 public:
  GangPlanner(StateFolder state, const Machine* machine, const auth::Tokens* tokens,
              projects::Projects* projects, Confiner confiner, std::vector<node::Mount> mounts,
              std::string console_url, std::string authority_pem)
      : state_(std::move(state)),
        machine_(machine),
        tokens_(tokens),
        projects_(projects),
        confiner_(std::move(confiner)),
        mounts_(std::move(mounts)),
        console_url_(std::move(console_url)),
        authority_pem_(std::move(authority_pem)) {}

  StatusOr<node::Gang> Plan(const vertex::CustomJob& job, const JobRun& run) const;

  // Gives a running job that asked for them the links to its shells, and takes them from any other.
  void SetWebAccessUris(vertex::CustomJob& job) const;

 private:
  // Fills in the gang's files, and returns the variables that all of its replicas share.
  StatusOr<StringMap> PlanClients(const vertex::CustomJob& job, const JobRun& run,
                                  const std::string& attempt, bool sees_state,
                                  node::Gang& gang) const;
  StatusOr<StringMap> GcloudFilesFor(const auth::ClientSetup& setup) const;

  StateFolder state_;
  JobPaths paths_{state_};
  const Machine* machine_;
  const auth::Tokens* tokens_;
  projects::Projects* projects_;
  Confiner confiner_;
  std::vector<node::Mount> mounts_;
  std::string console_url_;
  std::string authority_pem_;
  // By project and region, which are all that they depend on.
  mutable RecentCache<StringMap> gcloud_files_{/*budget=*/16};
};

}  // namespace shunter::jobs
