#include "cli/flags/env_flags.h"

#include <algorithm>
#include <filesystem>

#include "api/spec/passed_variables.h"
#include "base/file.h"
#include "base/process.h"
#include "cli/flags/env_file.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::cli {
namespace {

class VariableList {
 public:
  explicit VariableList(StringMap* secrets) : secrets_(secrets) {}

  std::vector<vertex::EnvVar> Take() { return std::move(variables_); }

  Status AddFiles(const Strings& files) {
    Strings with_secrets;
    for (const std::string& file : files) {
      ASSIGN_OR_RETURN(const StringMap read, ReadEnvFile(file));
      for (const auto& [name, value] : read) RETURN_IF_ERROR(AddText(name, value));
      // A pipe cannot be read a second time.
      std::error_code error;
      if (!secrets_->empty() && std::filesystem::is_regular_file(file, error))
        with_secrets.push_back(ToUtf8(AbsolutePath(file)));
    }
    if (!with_secrets.empty())
      Add(spec::kEnvFilesVariable, jobs::EscapeReferences(Join(with_secrets, ":")));
    return OkStatus();
  }

  Status AddSecrets(const Strings& names) {
    for (const std::string& name : names) {
      // These errors do not quote the flag, which may be the secret itself.
      if (name.find_first_of("=,") != std::string::npos) {
        return InvalidArgument(
            "--secret takes one variable's name, since others can read a command line. Export the "
            "value, and write --secret NAME.");
      }
      const std::string value = GetEnv(name.c_str());
      if (Trim(value).empty()) {
        return InvalidArgument(
            "A variable that --secret names is not set in this shell, or is empty. Export it, and "
            "give its name without a $.");
      }
      if (!IsUtf8(name + value))
        return InvalidArgument("The value of {} is not UTF-8. Pass it in base64.", ToUtf8(name));
      Add(name, spec::ReferenceToSecret(name));
      (*secrets_)[name] = value;
    }
    if (!names.empty()) Add(spec::kSecretsVariable, Join(names, ","));
    return OkStatus();
  }

  Status AddFlag(const std::string& flag) {
    if (Contains(flag, "=")) {
      Add(Cut(flag, "=").first, Cut(flag, "=").second);
      return OkStatus();
    }
    const StringMap shell = CurrentEnvironment();
    if (shell.contains(flag)) return AddText(flag, shell.at(flag));
    return InvalidArgument(
        "--env is {}, and this shell has no such variable. Export it, or write NAME=VALUE.",
        Quoted(flag));
  }

 private:
  // The value is to reach the job as it is.
  Status AddText(const std::string& name, const std::string& value) {
    if (!IsUtf8(value))
      return InvalidArgument("The value of {} is not UTF-8, which the API requires.", name);
    const bool is_credential = spec::IsCredential(name, value);
    if (is_credential) {
      Add(name, spec::ReferenceToSecret(name));
      (*secrets_)[name] = value;
    } else {
      Add(name, value.empty() ? std::string(spec::kEmptyReference) : jobs::EscapeReferences(value));
    }
    return OkStatus();
  }

  void Add(std::string_view name, std::string_view value) {
    secrets_->erase(std::string(name));
    vertex::EnvVar& variable = variables_.emplace_back();
    variable.set_name(std::string(name));
    variable.set_value(std::string(value));
  }

  StringMap* secrets_;
  std::vector<vertex::EnvVar> variables_;
};

}  // namespace

StatusOr<std::vector<vertex::EnvVar>> VariablesOfFlags(const Strings& files,
                                                       const Strings& secret_names,
                                                       const Strings& env, StringMap& secrets) {
  VariableList list(&secrets);
  RETURN_IF_ERROR(list.AddFiles(files));
  RETURN_IF_ERROR(list.AddSecrets(secret_names));
  for (const std::string& flag : env) {
    const std::string_view name = Cut(flag, "=").first;
    if (std::ranges::count(secret_names, name) > 0)
      return InvalidArgument("{} is given with both --secret and --env. Leave one out.", name);
    RETURN_IF_ERROR(list.AddFlag(flag));
  }
  return list.Take();
}

}  // namespace shunter::cli
