#pragma once

#include <string>

#include "client/launcher/inputs.h"

// The files and bindings of gin, the configuration language.
namespace shunter::launcher {

// Puts gin files in `folder` under their own names, with the local files that they include, and
// returns the paths of the former in a replica. An include is looked for in the current folder,
// beside the file that has it and in `search_paths`; one that is found is rewritten to lead to its
// copy, and any other is left for the image to have.
StatusOr<Strings> StageGinFiles(const Strings& paths, const Strings& search_paths,
                                const std::string& folder, Inputs& inputs);

// `text` if gin can read it as a value, and otherwise `text` in quotes: a shell has often taken the
// user's own away.
std::string AsGinValue(std::string_view text);

}  // namespace shunter::launcher
