#include "api/auth/shell.h"

#include <algorithm>
#include <array>
#include <set>

#include "api/auth/certificates.h"
#include "api/auth/python_hook.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "base/secrets.h"
#include "net/http/system_roots.h"

namespace shunter::auth {
namespace {

constexpr auto kMachineVariables = std::to_array<std::string_view>({"PATH",
                                                                    "HOME",
                                                                    "USER",
                                                                    "LOGNAME",
                                                                    "SHELL",
                                                                    "TMPDIR",
                                                                    "TZ",
                                                                    "LANG",
                                                                    "LANGUAGE",
                                                                    "LC_*",
                                                                    "XDG_CACHE_HOME",
                                                                    "LD_LIBRARY_PATH",
                                                                    "LIBRARY_PATH",
                                                                    "CPATH",
                                                                    "JAVA_HOME",
                                                                    "CUDA_HOME",
                                                                    "CUDA_PATH",
                                                                    "ROCM_PATH",
                                                                    "NCCL_*",
                                                                    "PYTHONPATH",
                                                                    "PYTHONHOME",
                                                                    "PYTHONNOUSERSITE",
                                                                    "VIRTUAL_ENV",
                                                                    "CONDA_*",
                                                                    "MAMBA_*",
                                                                    "PYENV_ROOT",
                                                                    "PYENV_VERSION",
                                                                    "CLOUDSDK_PYTHON",
                                                                    "PIP_*",
                                                                    "UV_*",
                                                                    "HF_*",
                                                                    "TORCH_HOME",
                                                                    "KERAS_HOME",
                                                                    "SSL_CERT_DIR",
                                                                    "http_proxy",
                                                                    "HTTP_PROXY"});

std::string FirstSet(const StringMap& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = Lookup(environment, name); !value.empty()) return value;
  }
  return "";
}

std::string UpstreamProxyOf(const StringMap& environment) {
  if (FirstSet(environment, {"no_proxy", "NO_PROXY"}) == "*") return "";
  const std::string proxy =
      FirstSet(environment, {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"});
  const bool ours =
      proxy == Lookup(environment, "SHUNTER_URL") || proxy == Lookup(environment, "SHUNTER_PROXY");
  return ours ? Lookup(environment, kUpstreamProxyVariable) : proxy;
}

// Each client has its own variable for its roots, and all of them are about to name one bundle.
Strings TrustedFiles(const StringMap& environment) {
  Strings files;
  for (const char* name : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    const std::string path = Lookup(environment, name);
    if (!path.empty() && std::ranges::count(files, path) == 0) files.push_back(path);
  }
  if (!Lookup(environment, "SSL_CERT_FILE").empty()) return files;
  if (std::string path = http::SystemRootsFile(); !path.empty()) files.push_back(std::move(path));
  return files;
}

std::string TrustBundle(const StringMap& environment, const std::string& authority_pem) {
  constexpr std::string_view kBegin = "-----BEGIN CERTIFICATE-----";
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  std::string all;
  for (const std::string& path : TrustedFiles(environment)) all += ReadFile(path).value_or("");
  all += authority_pem;

  std::string bundle;
  std::set<std::string_view> seen;
  for (std::string_view rest = all; Contains(rest, kBegin);) {
    const auto [body, after] = Cut(Cut(rest, kBegin).second, kEnd);
    if (seen.insert(body).second) bundle.append(kBegin).append(body).append(kEnd).push_back('\n');
    rest = after;
  }
  return bundle;
}

Status WriteOnce(const std::string& path, std::string_view content) {
  if (Exists(path)) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
  return ReplaceFile(path, content, Durability::kSurvivesPowerLoss);
}

std::string FolderOf(const StateFolder& state, std::string_view id) {
  return Format("{}/{}", state.Shells(), id);
}

std::string RecordOf(const Shell& shell) { return shell.folder + "/environment.json"; }

std::string WithheldListOf(const Shell& shell) { return shell.folder + "/withheld"; }

// Moves the credentials out of the shell's environment.
void Withhold(Shell& shell) {
  shell.secrets = TakeSecrets(shell.environment);
  for (const auto& [name, value] : shell.secrets) shell.withheld.push_back(name);
}

Status WriteWithheldList(const Shell& shell) {
  return shell.withheld.empty() ? OkStatus()
                                : WriteOnce(WithheldListOf(shell), Join(shell.withheld, "\n"));
}

}  // namespace

StringMap Shell::WholeEnvironment() const {
  StringMap whole = secrets;
  whole.insert(environment.begin(), environment.end());
  return whole;
}

StringMap MachineVariables(const StringMap& environment) {
  StringMap variables;
  for (const auto& [name, value] : environment) {
    const auto matches = [&](std::string_view pattern) { return MatchesWildcard(name, pattern); };
    if (std::ranges::any_of(kMachineVariables, matches)) variables[name] = ToUtf8(value);
  }
  variables["PYTHONPATH"] = WithoutPythonHook(variables["PYTHONPATH"]);
  if (variables["PYTHONPATH"].empty()) variables.erase("PYTHONPATH");
  variables["no_proxy"] = ToUtf8(FirstSet(environment, {"no_proxy", "NO_PROXY"}));
  variables[kUpstreamProxyVariable] = ToUtf8(UpstreamProxyOf(environment));
  return variables;
}

StatusOr<Shell> RecordShell(const StateFolder& state, const StringMap& environment) {
  Shell shell{.environment = MachineVariables(environment)};
  ASSIGN_OR_RETURN(const Certificates certificates, LoadCertificates(state.Certificates()));
  const std::string bundle = TrustBundle(environment, certificates.authority_pem);
  const std::string bundle_path = Format("{}/trust-{:.16}.pem", state.Shells(), Sha256(bundle));
  RETURN_IF_ERROR(WriteOnce(bundle_path, bundle));
  shell.environment[kTrustBundleVariable] = bundle_path;

  // Shells that differ only in their credentials get different records.
  shell.id = Sha256(DumpJson(shell.environment)).substr(0, 16);
  shell.folder = FolderOf(state, shell.id);
  Withhold(shell);
  RETURN_IF_ERROR(WriteWithheldList(shell));
  RETURN_IF_ERROR(WriteOnce(RecordOf(shell), DumpJson(shell.environment)));
  return shell;
}

StatusOr<Shell> LoadShell(const StateFolder& state, const std::string& id) {
  Shell shell{.id = id, .folder = FolderOf(state, id)};
  const StatusOr<std::string> record = ReadFile(RecordOf(shell));
  if (!record.ok())
    return FailedPrecondition("This shell's record is gone. Run `shunter env` again.");
  ASSIGN_OR_RETURN(shell.environment, ParseJsonAs<StringMap>(*record));
  if (const StatusOr<std::string> names = ReadFile(WithheldListOf(shell)); names.ok())
    shell.withheld = Split(*names, '\n');
  return shell;
}

bool IsTrustBundle(std::string_view file_name) { return MatchesWildcard(file_name, "trust-*.pem"); }

StatusOr<std::map<std::string, StringMap>> WithholdRecordedSecrets(const StateFolder& state) {
  std::map<std::string, StringMap> secrets;
  for (const std::string& id : ListFolder(state.Shells()).value_or(Strings())) {
    Shell shell = LoadShell(state, id).value_or(Shell());
    Withhold(shell);
    if (shell.secrets.empty()) continue;
    RETURN_IF_ERROR(WriteWithheldList(shell));
    RETURN_IF_ERROR(
        ReplaceFile(RecordOf(shell), DumpJson(shell.environment), Durability::kSurvivesPowerLoss));
    secrets[id] = std::move(shell.secrets);
  }
  const std::string proxy = ReadFile(state.UpstreamProxy()).value_or("");
  if (HoldsSecret(kUpstreamProxyVariable, proxy)) {
    RETURN_IF_ERROR(ReplaceFile(state.UpstreamProxy(),
                                WithoutSecrets(kUpstreamProxyVariable, proxy),
                                Durability::kSurvivesPowerLoss));
  }
  return secrets;
}

}  // namespace shunter::auth
