#include "api/auth/python_hook.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_python_hook_begin[], embedded_python_hook_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::auth {
namespace {

constexpr std::string_view kFolderName = "/shunter-python-hook";
constexpr const char* kAuthorityFile = "authority.pem";

}  // namespace

std::string PythonHookFolder(const StateFolder& state) {
  return Format("{}{}", state.Shells(), kFolderName);
}

StringMap PythonHookFiles(const std::string& authority_pem) {
  return {{"sitecustomize.py", std::string(embedded_python_hook_begin, embedded_python_hook_end)},
          {kAuthorityFile, authority_pem}};
}

void AddPythonHook(const std::string& folder, std::string_view python_path, StringMap& variables) {
  // Without the hook, as under `python -I`, httplib2 then refuses Google's own certificate.
  variables["HTTPLIB2_CA_CERTS"] = Format("{}/{}", folder, kAuthorityFile);
  // PYTHONPATH has no way to spell a colon.
  if (Contains(folder, ":")) return;
  const std::string own = WithoutPythonHook(python_path);
  variables["PYTHONPATH"] = own.empty() ? folder : Format("{}:{}", folder, own);
}

std::string WithoutPythonHook(std::string_view python_path) {
  Strings folders = Split(python_path, ':');
  std::erase_if(folders, [](const std::string& folder) { return folder.ends_with(kFolderName); });
  return Join(folders, ":");
}

}  // namespace shunter::auth
