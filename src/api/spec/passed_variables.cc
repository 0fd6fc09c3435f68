#include "api/spec/passed_variables.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/json.h"
#include "base/secrets.h"

namespace shunter::spec {
namespace {

constexpr std::string_view kPassedSuffix = "_SECRET";
constexpr size_t kShortestMaskedValue = 16;

std::string PassedName(std::string_view name) {
  return Format("{}{}{}", kPassedPrefix, name, kPassedSuffix);
}

// The names of this kind that .env files have and shells seldom do, such as SECRET_KEY_BASE.
bool HasSecretWord(std::string_view name) {
  const std::string words = Format("_{}_", ToUpper(name));
  const auto matches = [&](std::string_view pattern) { return MatchesWildcard(words, pattern); };
  return std::ranges::any_of(
             std::array{"*_SECRET_*", "*_PASSWORD_*", "*_WEBHOOK_*", "*_PASS_", "*_PAT_"},
             matches) &&
         std::ranges::none_of(std::array{"*_FILE_", "*_PATH_", "*_DIR_", "*_DISABLE_*"}, matches);
}

}  // namespace

bool IsCredential(std::string_view name, std::string_view value) {
  return (HoldsSecret(name, value) || HasSecretWord(name)) && HoldsSecret(PassedName(name), value);
}

std::string ReferenceToSecret(std::string_view name) { return Format("$({})", PassedName(name)); }

bool RefersToSecret(const vertex::EnvVar& variable) {
  return variable.value() == ReferenceToSecret(variable.name());
}

std::string HeaderOfSecrets(const StringMap& secrets) { return Base64Encode(DumpJson(secrets)); }

StringMap SecretsOfHeader(std::string_view header) {
  StringMap secrets;
  if (header.empty()) return secrets;
  for (const auto& [name, value] :
       ParseJsonAs<StringMap>(Base64Decode(header).value_or("")).value_or(StringMap())) {
    // A NUL would end the variable in the replica.
    if (!Contains(value, {"\0", 1})) secrets[PassedName(name)] = value;
  }
  return secrets;
}

StringMap TakePassedSecrets(StringMap& submitter) {
  StringMap taken;
  std::erase_if(submitter, [&](const auto& variable) {
    std::string_view name = variable.first;
    if (!ConsumePrefix(name, kPassedPrefix) || !name.ends_with(kPassedSuffix)) return false;
    name.remove_suffix(kPassedSuffix.size());
    taken.emplace(name, variable.second);
    return true;
  });
  return taken;
}

bool IsDeclaredSecret(const vertex::WorkerPoolSpec& pool, std::string_view name) {
  return std::ranges::count(Split(VariableOf(pool, kSecretsVariable), ','), name) > 0;
}

Strings SecretsToMask(const vertex::CustomJobSpec& spec, StringMap submitter) {
  for (const auto& [name, value] : TakePassedSecrets(submitter)) {
    const auto declares_it = [&name = name](const auto& pool) {
      return IsDeclaredSecret(pool, name);
    };
    if (value.size() >= kShortestMaskedValue ||
        std::ranges::any_of(spec.worker_pool_specs(), declares_it))
      submitter[PassedName(name)] = value;
  }
  return SecretsIn(submitter);
}

}  // namespace shunter::spec
