#include "api/auth/shell_secrets.h"

#include "base/encoding.h"
#include "base/json.h"
#include "base/process.h"
#include "base/secrets.h"

namespace shunter::auth {

std::string SecretsHeaderOf(const Shell& shell) {
  if (shell.secrets.empty()) return "";
  return Format("{}: {}", kSecretsHeader, Base64Encode(DumpJson(shell.secrets)));
}

void ShellSecrets::Remember(const std::string& shell_id, const StringMap& secrets) {
  const MutexLock lock(mutex_);
  by_shell_[shell_id] = secrets;
  if (const std::string proxy = Lookup(secrets, kUpstreamProxyVariable); !proxy.empty())
    proxies_[WithoutSecrets(kUpstreamProxyVariable, proxy)] = proxy;
}

void ShellSecrets::RememberHeader(const std::string& shell_id, std::string_view header) {
  if (header.empty()) return;
  const auto secrets = ParseJsonAs<StringMap>(Base64Decode(header).value_or(""));
  if (secrets.ok()) Remember(shell_id, *secrets);
}

StatusOr<StringMap> ShellSecrets::EnvironmentOf(const std::string& shell_id) {
  Shell shell = records_.Find(shell_id).value_or(Shell());
  if (!Exists(shell.folder)) {
    ASSIGN_OR_RETURN(shell, LoadShell(state_, shell_id));
    records_.Put(shell_id, shell);
  }
  if (shell.withheld.empty()) return std::move(shell.environment);
  RememberOwnShell();
  const MutexLock lock(mutex_);
  if (!by_shell_.contains(shell_id)) {
    return FailedPrecondition(
        "The service has restarted and no longer has this shell's {}, which it never stores. Run "
        "any shunter command that calls it, such as `shunter jobs list`, in that shell, and submit "
        "the job again.",
        Join(shell.withheld, " and "));
  }
  shell.secrets = by_shell_[shell_id];
  return shell.WholeEnvironment();
}

std::string ShellSecrets::UpstreamProxy() {
  const std::string proxy = ReadFile(state_.UpstreamProxy()).value_or("");
  if (!proxy.empty()) RememberOwnShell();
  const MutexLock lock(mutex_);
  return proxies_.contains(proxy) ? proxies_[proxy] : proxy;
}

void ShellSecrets::RememberOwnShell() {
  std::call_once(own_shell_remembered_, [this] {
    const StatusOr<Shell> own = RecordShell(state_, CurrentEnvironment());
    if (!own.ok()) return;
    const std::string proxy = Lookup(own->secrets, kUpstreamProxyVariable);
    const MutexLock lock(mutex_);
    by_shell_.try_emplace(own->id, own->secrets);
    proxies_.try_emplace(WithoutSecrets(kUpstreamProxyVariable, proxy), proxy);
  });
}

}  // namespace shunter::auth
