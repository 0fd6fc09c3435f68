#pragma once

#include <optional>
#include <string>

#include "api/spec/job_shape.h"
#include "executor/executor.h"

namespace shunter::jobs {

// For a job that has just ended: says that its last attempt sent the reducers nothing, or only a
// part of its all-reduces, with the likeliest cause and how to mend it. Nothing if it has none or
// used them, or if their logs do not tell.
std::optional<std::string> WarningAboutReducers(const vertex::CustomJob& job,
                                                const std::string& log_folder,
                                                const executor::AttemptId& attempt);

}  // namespace shunter::jobs
