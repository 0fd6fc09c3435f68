#pragma once

#include <string_view>

namespace shunter::pipeline {

// On the jobs of a run's tasks: the id of the run.
inline constexpr std::string_view kRunLabel = "shunter_pipeline_job";
// On a request for a run: the id of an earlier one, whose finished tasks it takes over.
// The service takes it off, so that a clone does not resume too.
inline constexpr std::string_view kResumesLabel = "shunter_resumes";

}  // namespace shunter::pipeline
