#pragma once

#include <string>

#include "base/state_folder.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {

// Each replica has a metric file of its own, since a report empties the file.
std::string MetricFileIn(const std::string& folder, const Member& member);

// Where a job's files are on this machine.
class JobPaths {
 public:
  explicit JobPaths(StateFolder state) : state_(std::move(state)) {}

  std::string LogFolderOf(const std::string& job_name) const;
  // Holds the metric files of a trial's replicas. The trial's search makes it.
  std::string MetricsFolderOf(const std::string& job_name) const;
  // Holds the working folder of each replica.
  std::string WorkFolderOf(const std::string& job_name) const;
  // The folder of the objects below a gs:// path.
  std::string FolderOfUri(std::string_view uri) const;
  // The folder of its bucket.
  std::string BucketFolderOf(std::string_view uri) const;

 private:
  StateFolder state_;
};

}  // namespace shunter::jobs
