#pragma once

#include <string>

#include "base/state_folder.h"
#include "executor/gang.h"
#include "jobs/machine.h"
#include "jobs/roster.h"
#include "projects/projects.h"
#include "proto/records.pb.h"
#include "proxy/tokens.h"

namespace shunter::jobs {

// Each replica has its own, since a report empties the file.
std::string MetricFileIn(const std::string& folder, const Member& member);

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
  std::string LogFolderOf(const std::string& job_name) const;
  std::string RescueFolderOf(const std::string& job_name) const;
  // Where the replicas of a trial have their metric files. The tuning job makes it.
  std::string MetricsFolderOf(const std::string& job_name) const;

  // Where the objects below a gs:// path are on this machine.
  std::string FolderOfUri(std::string_view uri) const;

 private:
  // Fills in the gang's files, and returns the variables that all of its replicas share.
  StatusOr<StringMap> PlanClients(const vertex::CustomJob& job, const JobRun& run, bool on_engine,
                                  executor::Gang& gang) const;

  StateFolder state_;
  const Machine* machine_;
  const proxy::Tokens* tokens_;
  projects::Projects* projects_;
  std::vector<executor::Mount> mounts_;
  std::string console_url_;
};

}  // namespace shunter::jobs
