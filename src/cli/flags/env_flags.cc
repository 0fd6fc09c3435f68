#include "cli/flags/env_flags.h"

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

StatusOr<std::vector<vertex::EnvVar>> VariablesOfFlags(const Strings& files, const Strings& env,
                                                       StringMap& secrets) {
  VariableList list(&secrets);
  RETURN_IF_ERROR(list.AddFiles(files));
  for (const std::string& flag : env) RETURN_IF_ERROR(list.AddFlag(flag));
  return list.Take();
}

}  // namespace shunter::cli
