#pragma once

#include <string_view>

#include "base/text.h"

namespace shunter {

// A variable whose name begins so is a credential, whatever the rest of its name says.
inline constexpr std::string_view kPassedPrefix = "SHUNTER_PASSED_";

// Whether a variable from a shell holds a credential: a token or password by its name, such as
// HF_TOKEN, or a URL with one in it, such as a package index's or a proxy's.
bool HoldsSecret(std::string_view name, std::string_view value);

// The credentials in such variables, without the rest of a URL. Longest first.
Strings SecretsIn(const StringMap& variables);

// What is left of a value without its credentials: a URL keeps its host, and a token becomes "".
std::string WithoutSecrets(std::string_view name, std::string_view value);

// Removes the credentials from `variables`, and returns the variables that had one, as they were.
StringMap TakeSecrets(StringMap& variables);

// Leaves out each variable that holds a credential, whole.
StringMap VariablesFreeOfSecrets(StringMap variables);

}  // namespace shunter
