#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "google/cloud/aiplatform/v1/custom_job.pb.h"

namespace shunter {
namespace vertex = google::cloud::aiplatform::v1;
}  // namespace shunter

// Plain facts about a custom job's specification.
namespace shunter::spec {

// The image name that means: no image, run on the machine's own software.
inline constexpr std::string_view kHostImage = "host";
inline constexpr std::string_view kReducerImage =
    "us-docker.pkg.dev/vertex-ai-restricted/training/reductionserver:latest";
inline constexpr int kMaxPools = 4;
inline constexpr int kReducerPool = 2;
// In a job's `env`, the folder that a replica on `host` starts in.
inline constexpr std::string_view kWorkingFolderVariable = "SHUNTER_WORKDIR";
// In the primary's `env`, `host` keeps a distributed job on the machine's network.
inline constexpr std::string_view kNetworkVariable = "SHUNTER_NETWORK";

const std::string& ImageOf(const vertex::WorkerPoolSpec& pool);
const google::protobuf::RepeatedPtrField<vertex::EnvVar>& EnvOf(const vertex::WorkerPoolSpec& pool);
// "" if the pool does not set it.
std::string VariableOf(const vertex::WorkerPoolSpec& pool, std::string_view name);
void SetVariable(vertex::WorkerPoolSpec& pool, std::string_view name, std::string_view value);
void RemoveVariable(vertex::WorkerPoolSpec& pool, std::string_view name);
google::protobuf::RepeatedPtrField<vertex::EnvVar>& MutableEnvOf(vertex::WorkerPoolSpec& pool);
const google::protobuf::RepeatedPtrField<std::string>& ArgsOf(const vertex::WorkerPoolSpec& pool);
google::protobuf::RepeatedPtrField<std::string>& MutableArgsOf(vertex::WorkerPoolSpec& pool);
// Its command, its arguments, its variables' values and its packages: all that may name a file.
std::vector<std::string*> WordsOf(vertex::WorkerPoolSpec& pool);
// The command and its arguments, or `python3 -m MODULE` and its arguments.
Strings CommandOf(const vertex::WorkerPoolSpec& pool);

bool HasTask(const vertex::WorkerPoolSpec& pool);
// It has a task, and that is the user's and not a reducer.
bool RunsCode(const vertex::WorkerPoolSpec& pool);
bool IsReducerPool(const vertex::WorkerPoolSpec& pool);
// One of Google's own training images.
bool IsPrebuiltImage(std::string_view image);
bool WantsTpu(const vertex::MachineSpec& machine);
int GpusOf(const vertex::MachineSpec& machine);

bool HasEnded(vertex::JobState state);

// The job's baseOutputDirectory, or "".
inline const std::string& OutputOf(const vertex::CustomJobSpec& spec) {
  return spec.base_output_directory().output_uri_prefix();
}
// "RUNNING".
inline std::string StateName(vertex::JobState state) {
  return ReplaceAll(vertex::JobState_Name(state), "JOB_STATE_", "");
}

}  // namespace shunter::spec
