#pragma once

#include <string>

#include "api/spec/job_shape.h"
#include "base/state_folder.h"
#include "node/gang.h"
#include "proto/config.pb.h"
#include "services/storage/buckets.h"

namespace shunter::jobs {

// Says what a member's job may see. The agent on each replica's machine holds it to that.
class Confiner {
 public:
  Confiner(StateFolder state, const Config* config, storage::Buckets* buckets)
      : state_(std::move(state)), config_(config), buckets_(buckets) {}

  // Fills in the confinement of the job's gang, or refuses a job that names what is not for
  // members. `shell` is the service's, and holds nothing that the job chose.
  Status Confine(const vertex::CustomJob& job, const std::string& member, const StringMap& shell,
                 node::Gang& gang) const;

 private:
  Status CheckShares(const node::Gang& gang) const;
  Status ChooseBuckets(node::Gang& gang) const;

  StateFolder state_;
  const Config* config_;
  storage::Buckets* buckets_;
};

// Removes the variables that name the owner's own folders. A member's replica has others.
void RemoveOwnersFolders(StringMap& shell);

}  // namespace shunter::jobs
