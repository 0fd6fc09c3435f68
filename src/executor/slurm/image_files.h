#pragma once

#include <string>

#include "executor/engine/engine.h"

namespace shunter::executor {

// The file or folder from which Apptainer, which is `program`, runs an image. One that is not a
// path already is fetched into `folder`, once: here, since nodes often have no way out, and an
// allocation should not wait for it.
StatusOr<std::string> ImageFileOf(const std::string& program, const std::string& image,
                                  const std::string& folder, const Submission& submission);

}  // namespace shunter::executor
