#pragma once

#include <sys/types.h>

#include <string>

#include "base/file.h"
#include "node/serving/plan.h"

namespace shunter::serving {

// Writes a line of shunter's own to the job's log.
void Tell(std::string_view text);

// The process that serves the model, as Vertex starts and calls it. All its waits end, as
// CANCELLED, once the replica is told to stop. Only the const methods are thread-safe.
class ModelServer {
 public:
  struct Answer {
    int status = 0;
    StringMap headers;
    std::string body;
  };

  // Chooses the port. Call it before any thread is started.
  static StatusOr<ModelServer> Prepare(const Plan* plan, Strings command);

  // Waits until it is healthy. Says whether it had to be started, as it is if it has ended or stays
  // unhealthy.
  StatusOr<bool> EnsureReady();
  void Kill();
  // Waits that long, and says whether it has ended by then.
  bool AwaitExit(Nanos length) const;
  bool IsStopping() const;
  Status CheckHealth() const;
  // UNAVAILABLE or DEADLINE_EXCEEDED if no whole answer came.
  StatusOr<Answer> Predict(const StringMap& headers, std::string_view body) const;

 private:
  Status ChoosePort();
  // "exited with status 1".
  std::string Reap();
  StatusOr<Answer> Exchange(std::string_view method, const char* route_variable,
                            const StringMap& headers, std::string_view body, Nanos limit) const;
  Status AwaitConnection(int socket, int16_t events, Nanos deadline) const;

  const Plan* plan_ = nullptr;
  Strings command_;
  StringMap environment_;
  int port_ = 0;
  Fd port_claim_;
  Fd stop_signals_;
  pid_t pid_ = 0;
  Fd process_;
};

}  // namespace shunter::serving
