#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>
#include <string_view>

#include "api/spec/job_shape.h"
#include "base/text.h"
#include "google/cloud/aiplatform/v1/context.pb.h"

// How the SDK lays experiments out in the Metadata service, and where jobs keep event files.
namespace shunter::spec {

inline constexpr std::string_view kExperimentSchema = "system.Experiment";
inline constexpr std::string_view kRunSchema = "system.ExperimentRun";

// Keys of a run's metadata.
inline constexpr const char* kParametersKey = "_params";
inline constexpr const char* kMetricsKey = "_metrics";
inline constexpr const char* kStateKey = "_state";
inline constexpr const char* kJobsKey = "_custom_jobs";
inline constexpr const char* kJobNameKey = "custom_job_resource_name";
// Of the metadata of an experiment that was made for a job: that job's AIP_TENSORBOARD_LOG_DIR.
inline constexpr const char* kLogFolderKey = "shunter_log_dir";
// Of the metadata of the artifact that leads from a run to its TensorboardRun.
inline constexpr const char* kBoardRunKey = "resourceName";

// Null if there is none.
const google::protobuf::Value& EntryOf(const google::protobuf::Struct& object,
                                       const std::string& key);
// A parameter or a metric of any type, for a table; "" for null.
std::string CellText(const google::protobuf::Value& value);
// The name of that artifact.
std::string BoardRunArtifactOf(const std::string& run);
// What users call a run: the id of its context, less the experiment's id before it.
std::string RunNameIn(const std::string& experiment, const std::string& run);
// The resource names of the jobs that logged to a run.
Strings JobsOf(const vertex::Context& run);

// The id of the tuning or NAS job that `job` is a trial of, or "".
std::string SearchIdOf(const vertex::CustomJob& job);

// The gs:// folders that may hold a job's event files, of which none lies in another: its output
// folder, and those that it is given in flags such as --logdir.
Strings OutputFoldersOf(const vertex::CustomJobSpec& spec);

}  // namespace shunter::spec
