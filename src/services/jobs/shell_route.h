#pragma once

#include <string>

#include "base/mutex.h"
#include "base/state_folder.h"
#include "net/http/message.h"
#include "node/supervisor/shell_folder.h"
#include "services/jobs/job_service.h"

namespace shunter::jobs {

// /shunter/v1/shells, which docs/api.md describes. It keeps nothing: a shell is a folder of its
// attempt. Thread-safe.
class ShellRoute {
 public:
  ShellRoute(StateFolder state, store::Store* store, const JobService* jobs)
      : state_(std::move(state)), store_(store), jobs_(jobs) {}

  static bool Serves(const http::Request& request);
  // Reading and writing may wait for some seconds.
  StatusOr<Json> Answer(const rpc::Caller& caller, const http::Request& request);

 private:
  StatusOr<Json> Start(const rpc::Caller& caller, const Json& body) const;
  StatusOr<supervisor::ShellFolder> FolderOf(const std::string& id) const;
  Status Write(const supervisor::ShellFolder& folder, const Json& body);

  const StateFolder state_;
  store::Store* store_;
  const JobService* jobs_;
  // Letters are numbered by what is in their mailbox.
  Mutex posting_;
};

}  // namespace shunter::jobs
