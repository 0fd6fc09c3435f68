#include "client/launcher/never_packaged.h"

#include <set>

#include "base/file.h"

namespace shunter::launcher {

bool IsClutter(const std::string& name, const std::string& path, bool is_folder) {
  static const std::set<std::string_view> kNames = {
      ".git", ".hg",         ".svn",          "__pycache__", ".ipynb_checkpoints", ".tox",
      ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", "node_modules",       ".DS_Store"};
  if (kNames.contains(name)) return true;
  if (!is_folder) return name.ends_with(".pyc");
  // The last is a state folder of shunter's, which holds its token.
  return name.ends_with(".egg-info") || Exists(path + "/pyvenv.cfg") ||
         Exists(path + "/conda-meta") || Exists(path + "/shunter.db");
}

bool IsCredentialFolder(const std::string& name) {
  return name == ".ssh" || name == ".aws" || name == ".azure" || name == ".gnupg" ||
         name == ".kube" || name == ".docker" || name == ".gsutil" || name == ".kaggle";
}

bool IsCredentialFile(const Member& file) {
  constexpr int64_t kLargestKey = 32'000;
  static const std::set<std::string_view> kNames = {
      ".env",   ".envrc", ".netrc",      "_netrc",           ".boto",          ".pypirc",
      ".npmrc", ".s3cfg", "kaggle.json", ".git-credentials", "credentials.db", "access_tokens.db"};
  const std::string name = BaseName(file.name);
  if (kNames.contains(name) || name.ends_with(".p12") || name.ends_with(".pfx")) return true;
  if (name.starts_with(".env."))
    return !name.ends_with("example") && !name.ends_with("sample") && !name.ends_with("template");
  const bool is_json = Contains(name, ".json");
  const bool may_be_key = is_json || name.ends_with(".pem") || name.ends_with(".key") ||
                          (name.starts_with("id_") && !Contains(name, "."));
  if (!may_be_key || file.size > kLargestKey) return false;
  std::string text = ReadFile(file.path).value_or("");
  std::erase(text, '\0');  // For UTF-16.
  return Contains(text, "PRIVATE KEY-----") ||
         (is_json && Contains(text, "\"client_secret\"") && Contains(text, "\"client_id\""));
}

}  // namespace shunter::launcher
