#pragma once

#include <map>
#include <mutex>
#include <string>

#include "api/auth/shell.h"
#include "base/recent_cache.h"

namespace shunter::auth {

// A command sends its shell's credentials to the service in this header, over the state folder's
// socket.
inline constexpr const char* kSecretsHeader = "x-shunter-shell-secrets";
// The header's whole line, or "" for a shell that has none.
std::string SecretsHeaderOf(const Shell& shell);

// The credentials of the shells that have called the service. They are held only in memory, for
// clients under `shunter exec` and `shunter env`, which send nothing but their token. Thread-safe.
class ShellSecrets {
 public:
  explicit ShellSecrets(StateFolder state) : state_(std::move(state)) {}

  void Remember(const std::string& shell_id, const StringMap& secrets);
  void RememberHeader(const std::string& shell_id, std::string_view header);

  // The shell's variables with its credentials. FAILED_PRECONDITION if it has some that this
  // service has not been sent, since a job would run wrongly without them.
  StatusOr<StringMap> EnvironmentOf(const std::string& shell_id);
  // The proxy of the shell that last ran `exec` or `env`, with its password; or "".
  std::string UpstreamProxy();

 private:
  // A service that was started from a shell has that shell's credentials without being sent them.
  void RememberOwnShell();

  const StateFolder state_;
  // A record never changes while the service runs.
  RecentCache<Shell> records_{8};
  std::once_flag own_shell_remembered_;
  Mutex mutex_;
  std::map<std::string, StringMap> by_shell_ ABSL_GUARDED_BY(mutex_);
  // Whole URLs, by what is left of them without the password.
  StringMap proxies_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::auth
