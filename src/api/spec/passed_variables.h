#pragma once

#include <string>
#include <string_view>

#include "api/spec/job_shape.h"
#include "base/status.h"

// The values of `--env NAME` and `--env-file` that cannot stand in a job as they are. A job is
// stored for good and shown to all, so it holds only a reference to a credential. The credential
// goes in a header of the request, and the service keeps it with those of the submitter's shell.
namespace shunter::spec {

inline constexpr const char* kPassedSecretsHeader = "x-shunter-job-secrets";
// Stands for an empty value, which the API refuses.
inline constexpr std::string_view kEmptyReference = "$(SHUNTER_EMPTY)";
// Lists the files that the job's credentials came from, so that a retry can read them again.
inline constexpr std::string_view kEnvFilesVariable = "SHUNTER_ENV_FILES";
// Lists the variables that were given with `--secret`, with commas between them.
inline constexpr std::string_view kSecretsVariable = "SHUNTER_SECRETS";

bool IsDeclaredSecret(const vertex::WorkerPoolSpec& pool, std::string_view name);
bool IsCredential(std::string_view name, std::string_view value);
// The value that a job's variable has in place of its credential.
std::string ReferenceToSecret(std::string_view name);
bool RefersToSecret(const vertex::EnvVar& variable);

// The header's value for these credentials, which are by their variables' names.
std::string HeaderOfSecrets(const StringMap& secrets);
// The credentials in the header, under the names that they have among the submitter's variables.
StringMap SecretsOfHeader(std::string_view header);

// Takes them out of the submitter's variables. The result is by the names of the job's variables.
StringMap TakePassedSecrets(StringMap& submitter);
// The texts to hide in a log. Short values are left out, as `SORT_KEY=loss` is no secret, unless
// the job declares them.
Strings SecretsToMask(const vertex::CustomJobSpec& spec, StringMap submitter);

}  // namespace shunter::spec
