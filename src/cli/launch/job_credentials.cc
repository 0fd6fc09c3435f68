#include "cli/launch/job_credentials.h"

#include <algorithm>
#include <filesystem>

#include "api/spec/owners.h"
#include "api/spec/passed_variables.h"
#include "base/process.h"
#include "cli/flags/env_file.h"
#include "cli/terminal.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::cli {
namespace {

// They travel in a header, and the service takes 64 KiB of headers.
constexpr size_t kLongestCredentials = size_t{32} << 10U;

StatusOr<std::string> FindCredential(const Context& context, const vertex::WorkerPoolSpec& pool,
                                     const std::string& name, bool is_trusted) {
  std::string value = ToUtf8(GetEnv(name.c_str()));
  std::string source = "this shell";
  // A job on a team's service may be somebody else's, and must not choose files of this machine.
  const std::string files = is_trusted ? spec::VariableOf(pool, spec::kEnvFilesVariable) : "";
  for (const std::string& file : Split(value.empty() ? files : "", ':')) {
    const std::string found = Lookup(ReadEnvFile(file).value_or(StringMap()), name);
    if (!found.empty()) std::tie(value, source) = std::pair(found, file);
  }
  if (value.empty()) {
    return InvalidArgument(
        "The job needs {0}, which is a credential and so was not stored with it. Export {0} in "
        "this shell, and try again.",
        Printable(name));
  }
  // The job names the variable and its code reads the value, and both may be a colleague's. At
  // Vertex the whole job is shown and confirmed.
  if (!is_trusted && !context.IsVertex() && !context.Flags().yes &&
      !Ask(Printable(Format("The job asks for {} from this shell. Pass it?", name)))
           .value_or(false)) {
    return InvalidArgument(
        "The job asks for the credential {}, which was not passed. If you trust its code, add "
        "--yes.",
        Printable(name));
  }
  Notice(Printable(Format("Passing {} from {}.", name, source)));
  return value;
}

}  // namespace

StatusOr<StringMap> CredentialsFor(const Context& context, spec::AnyJob job,
                                   const StringMap& given) {
  StringMap secrets = given;
  const bool is_trusted = context.IsLocal() && spec::OwnerOf(job.common).empty();
  for (const vertex::CustomJobSpec* spec : job.Specs()) {
    for (const vertex::WorkerPoolSpec& pool : spec->worker_pool_specs()) {
      for (const vertex::EnvVar& variable : spec::EnvOf(pool)) {
        if (!spec::RefersToSecret(variable)) continue;
        if (context.IsVertex() && spec::IsDeclaredSecret(pool, variable.name())) {
          return InvalidArgument(
              "{0} is a secret, and Vertex would store it in the job for all to read. Have the job "
              "read it from Secret Manager, or pass it with --env {0} if that does not matter.",
              Printable(variable.name()));
        }
        if (secrets.contains(variable.name())) continue;
        ASSIGN_OR_RETURN(secrets[variable.name()],
                         FindCredential(context, pool, variable.name(), is_trusted));
      }
    }
  }
  if (const size_t size = DumpJson(secrets).size(); size > kLongestCredentials) {
    return InvalidArgument(
        "The job's credentials take {} bytes, and the limit is {}. Pass the largest as a file.",
        size, kLongestCredentials);
  }
  return secrets;
}

Status ApproveCopyOf(const Context& context, const spec::AnyJob& job) {
  const std::string owner = spec::OwnerOf(job.common);
  if (!context.IsLocal() || owner.empty() || context.Flags().yes || context.Flags().dry_run)
    return OkStatus();
  const std::string danger = Printable(Format(
      "The job is {}'s, and your copy would run its code as you, with no isolation.", owner));
  if (Ask(danger + " Run it?").value_or(false)) return OkStatus();
  return InvalidArgument("{} Log in with a token to isolate it or, if you trust it, add --yes.",
                         danger);
}

void LeaveOutCredentials(const Strings& env_files, launcher::Members& packaged) {
  const auto is_credential = [](const auto& one) {
    return spec::IsCredential(one.first, one.second);
  };
  for (const std::string& file : env_files) {
    std::erase_if(packaged, [&](const launcher::Member& member) {
      std::error_code error;
      return std::filesystem::equivalent(member.path, file, error) &&
             std::ranges::any_of(ReadEnvFile(file).value_or(StringMap()), is_credential);
    });
  }
}

void WriteCredentialsInto(spec::AnyJob& job, const StringMap& secrets) {
  for (const auto& [name, value] : secrets) {
    Warning(Printable(
        Format("Vertex stores {} in the job, where all who can see the job can read it.", name)));
  }
  for (vertex::CustomJobSpec* spec : job.Specs()) {
    for (vertex::WorkerPoolSpec& pool : *spec->mutable_worker_pool_specs()) {
      for (const auto& [name, value] : secrets) {
        if (spec::VariableOf(pool, name) == spec::ReferenceToSecret(name))
          spec::SetVariable(pool, name, jobs::EscapeReferences(value));
      }
    }
  }
}

CredentialsConnection::CredentialsConnection(client::Connection* inner, const StringMap& secrets)
    : inner_(inner) {
  if (!secrets.empty() && !inner->IsGoogle())
    header_ = Format("{}: {}", spec::kPassedSecretsHeader, spec::HeaderOfSecrets(secrets));
}

StatusOr<http::ClientResponse> CredentialsConnection::Send(http::ClientRequest request) {
  if (!header_.empty()) request.headers.push_back(header_);
  return inner_->Send(std::move(request));
}

}  // namespace shunter::cli
