#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/pipeline/pipeline.h"
#include "api/pipeline/placeholders.h"
#include "api/rpc/method_table.h"
#include "api/spec/job_shape.h"
#include "google/cloud/aiplatform/v1/artifact.pb.h"

// What a pipeline hands over for one container task, and what it gets back.
namespace shunter::tasks {

// On each child, beside pipeline::kRunLabel, the id of the task that it was made for.
inline constexpr std::string_view kTaskLabel = "shunter_pipeline_task";

// What the tasks of one pipeline job share.
struct Run {
  // Children are made as this caller, so JobService must know its shell's variables.
  rpc::Caller caller;
  // `job_resource_name` is the stored name, with the project's number. The task's facts are empty.
  pipeline::Facts facts;
  // The pipeline job's.
  StringMap labels;
  bool typed_parameters = false;
};

// By the name of the input or output. One that is no list has a single artifact.
using Artifacts = pipeline::ByName<std::vector<vertex::Artifact>>;

struct Task {
  // Its body is a container.
  const pipeline::Component* component = nullptr;
  // Its key in its DAG.
  std::string name;
  // Unique in the run, and the same for each retry.
  int64_t id = 0;
  // As pipeline::BindInputs() gives them.
  Json parameters = Json::object();
  Artifacts inputs;
  // Those of PlannedOutputs(), with their names.
  Artifacts outputs;
};

struct Outputs {
  // Each that the component declares, of its type.
  Json parameters = Json::object();
  // Task::outputs, with the URIs and metadata that the task gave them. One that the task added to a
  // list has no name.
  Artifacts artifacts;
};

// ROOT/PROJECT_NUMBER/JOB_ID/TASKNAME_TASKID, a gs:// path.
std::string FolderOf(const Run& run, const Task& task);

// An artifact for each that the component declares, with its type, URI and metadata but no name.
Artifacts PlannedOutputs(const Run& run, const Task& task);

}  // namespace shunter::tasks
