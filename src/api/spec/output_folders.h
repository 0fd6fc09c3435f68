#pragma once

#include <string>
#include <string_view>

#include "api/spec/job_shape.h"

// Where in the buckets a job's files go.
namespace shunter::spec {

// In a job's `env`, the id of the job whose working files it carries on with.
inline constexpr std::string_view kResumeVariable = "SHUNTER_RESUME";

// The gs:// folder that keeps the working folders of the job's replicas, or of its trials if it is
// a search with no output folder. It has no final slash.
std::string KeptFolderOf(const vertex::CustomJob& job);

// A new folder for the output of a job whose user named none.
std::string NewOutputFolder(std::string_view staging);
// Whether NewOutputFolder() made `uri`.
bool IsGeneratedOutput(std::string_view uri);

}  // namespace shunter::spec
