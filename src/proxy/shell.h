#pragma once

#include <string>

#include "base/state_folder.h"
#include "base/status.h"

// A job on `host` runs the software of the shell that submitted it, not that of whichever shell
// happened to start the service. So each distinct shell is recorded in the state folder, and the
// token that its clients send names that record.
namespace shunter::proxy {

// Where a recorded environment keeps the path of its trust bundle, and the user's own proxy.
inline constexpr const char* kTrustBundleVariable = "SSL_CERT_FILE";
inline constexpr const char* kUpstreamProxyVariable = "SHUNTER_UPSTREAM_PROXY";

struct Shell {
  std::string id;
  std::string folder;
  // Only the variables that describe the machine and its software, such as PATH. The rest of a
  // user's shell would not be there on Vertex either.
  StringMap environment;
};

// Recording the same shell again, even from inside `shunter exec`, gives the same record.
StatusOr<Shell> RecordShell(const StateFolder& state, const StringMap& environment);
StatusOr<Shell> LoadShell(const StateFolder& state, const std::string& id);

}  // namespace shunter::proxy
