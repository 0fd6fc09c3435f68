#pragma once

#include <string>

#include "base/state_folder.h"
#include "base/status.h"

// A job on `host` runs the software of the shell that submitted it, not that of whichever shell
// happened to start the service. So each distinct shell is recorded in the state folder, and the
// token that its clients send names that record.
namespace shunter::auth {

// Where a recorded environment keeps the path of its trust bundle, and the user's own proxy.
inline constexpr const char* kTrustBundleVariable = "SSL_CERT_FILE";
inline constexpr const char* kUpstreamProxyVariable = "SHUNTER_UPSTREAM_PROXY";

struct Shell {
  std::string id;
  std::string folder;
  // Only the variables that describe the machine and its software, such as PATH. The rest of a
  // user's shell would not be there on Vertex either.
  StringMap environment;
  // The names of those that held a credential, which `environment` lacks.
  Strings withheld;
  // Those variables as they were. They are never written down, so a loaded shell has none.
  StringMap secrets;

  StringMap WholeEnvironment() const;
};

// The variables of `environment` that a job gets, with their credentials.
StringMap MachineVariables(const StringMap& environment);

// Recording the same shell again, even from inside `shunter exec`, gives the same record.
StatusOr<Shell> RecordShell(const StateFolder& state, const StringMap& environment);
StatusOr<Shell> LoadShell(const StateFolder& state, const std::string& id);

// Whether a file in the folder of shells holds trusted roots, which jobs refer to.
bool IsTrustBundle(std::string_view file_name);

// Removes the credentials from the records that earlier versions wrote, and returns them by shell.
StatusOr<std::map<std::string, StringMap>> WithholdRecordedSecrets(const StateFolder& state);

}  // namespace shunter::auth
