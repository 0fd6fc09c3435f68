#pragma once

#include <string>

#include "node/attempt_spec.h"
#include "node/remote/machine_folder.h"
#include "node/remote/protocol.h"

namespace shunter::remote {

// In a pod, the socket in the machine's folder on which a privileged container offers to mount
// /gcs.
inline constexpr std::string_view kMounterSocket = "mounter.sock";

// The buckets, as gcsfuse shows them at the spec's `buckets_folder`. A file has reached the service
// when its close() returns, and through an outage that call waits.
class BucketMount {
 public:
  // Only the main thread may call it, since gcsfuse ends with the thread that started it.
  Status Start(const std::string& gcsfuse, const node::AttemptSpec& spec, const Ticket& ticket,
               const MachineFolder& machine);
  // Any thread may call it.
  void Kill() const;
  // An error if a file did not reach the service, whether or not the job's program noticed.
  Status CheckUploads() const;

 private:
  Fd process_;
  std::string log_file_;
};

// The first file that gcsfuse's log says it could not store, as an error.
Status CheckGcsfuseLog(std::string_view log);

}  // namespace shunter::remote
