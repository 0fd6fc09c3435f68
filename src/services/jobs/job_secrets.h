#pragma once

#include <functional>
#include <string>

#include "api/spec/job_shape.h"
#include "base/state_folder.h"
#include "base/status.h"

namespace shunter::jobs {

// The variables of a shell, as a run record holds them.
using HostEnvironment = google::protobuf::Map<std::string, std::string>;

// Removes the credentials, as must be done before a run record is stored.
void StripSecrets(HostEnvironment& environment);

// The credentials from the shells that submitted the live jobs. Each job has a file of its own,
// since a database keeps deleted rows in its log and free pages, and goes into backups. Trials use
// the file of their search. Thread-safe.
class JobSecrets {
 public:
  explicit JobSecrets(const StateFolder& state) : folder_(state.JobSecrets()) {}

  // Writes the credentials in `environment` to disk, if it has any. It comes before the job is
  // stored, so that no crash leaves a job without them.
  Status Keep(const vertex::CustomJob& job, const HostEnvironment& environment) const;
  // Puts them back into a copy of the job's stored environment.
  Status Restore(const vertex::CustomJob& job, HostEnvironment& environment) const;
  // For a job that has ended, or was never stored.
  void Forget(const std::string& job_name) const;
  // Clears away what a crash has left. No job may be being created meanwhile.
  void ForgetUnless(const std::function<bool(const std::string& job_name)>& is_live) const;

 private:
  std::string FileOf(std::string_view job_name) const;

  std::string folder_;
};

}  // namespace shunter::jobs
