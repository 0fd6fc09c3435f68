#pragma once

#include <functional>
#include <optional>
#include <string>

#include "api/rpc/method_table.h"
#include "base/status.h"

namespace shunter::logs {

// The job that a caller is a replica of.
struct CallingJob {
  std::string project_number;
  std::string id;
  // The replica, or the job's primary if the caller did not say.
  std::string task;
  // These must not appear in a log. Longer ones come first.
  Strings secrets;
};

// What Cloud Logging's methods need of the rest of the service.
struct Parts {
  // Holds a folder for each project.
  std::string root;
  // Turns a project's id or number into its id.
  std::function<StatusOr<std::string>(const std::string&)> project_id_of;
  // Given a project's id and a job id that is no number, the id that the job's log is kept under.
  std::function<std::string(const std::string&, const std::string&)> job_id_of;
  // Nothing for a caller that is no job.
  std::function<StatusOr<std::optional<CallingJob>>(const rpc::Caller&)> job_of;
};

}  // namespace shunter::logs
