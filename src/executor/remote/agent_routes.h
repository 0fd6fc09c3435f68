#pragma once

#include <memory>
#include <string>

#include "base/mutex.h"
#include "executor/remote/remote_attempt.h"
#include "net/http/message.h"

namespace shunter::executor {

// Answers the agents of machines that share no folder with the service, as node/remote/protocol.h
// says. Thread-safe.
class AgentRoutes {
 public:
  AgentRoutes(std::string attempts_folder, std::string programs_folder)
      : attempts_folder_(std::move(attempts_folder)),
        programs_folder_(std::move(programs_folder)) {}

  static bool Serves(const http::Request& request);
  // These take no token. An attempt's own ticket admits its agents, and `on_trusted` is then
  // called.
  StatusOr<http::Response> Answer(const http::Request& request, void (*on_trusted)());

 private:
  StatusOr<std::shared_ptr<const RemoteAttempt>> Admit(const std::string& id,
                                                       const http::Request& request);

  const std::string attempts_folder_;
  const std::string programs_folder_;
  Mutex mutex_;
  // A large gang's spec would be costly to read for each request.
  std::map<std::string, std::shared_ptr<const RemoteAttempt>> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::executor
