#pragma once

#include <string>

#include "base/state_folder.h"
#include "base/text.h"

// Keeps Python libraries that ignore `https_proxy` from calling Google. The hook itself is
// embedded/sitecustomize.py.
namespace shunter::auth {

std::string PythonHookFolder(const StateFolder& state);
// The files of that folder, by name.
StringMap PythonHookFiles(const std::string& authority_pem);
// Sets the variables that make Python run the hook. `python_path` is the user's PYTHONPATH.
void AddPythonHook(const std::string& folder, std::string_view python_path, StringMap& variables);
// A PYTHONPATH as it was before AddPythonHook().
std::string WithoutPythonHook(std::string_view python_path);

}  // namespace shunter::auth
