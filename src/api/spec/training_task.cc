#include "api/spec/training_task.h"

#include "base/file.h"

namespace shunter::spec {
namespace {

constexpr std::string_view kDefinitions =
    "gs://google-cloud-aiplatform/schema/trainingjob/definition";
constexpr std::string_view kCustomTask = "custom_task_1.0.0.yaml";
constexpr std::string_view kTuningTask = "hyperparameter_tuning_task_1.0.0.yaml";
constexpr const char* kInputs = "trainingTaskInputs";

}  // namespace

void ReadTrainingTask(const std::string& definition, const Node& inputs, JobDraft& draft) {
  const std::string task = ParentOf(definition) == kDefinitions ? BaseName(definition) : "";
  if (task == kCustomTask) {
    ReadMessage(inputs, kInputs, *draft.job.common.mutable_job_spec(), draft.provenance,
                draft.diagnostics);
    draft.origins["jobSpec"] = kInputs;
  } else if (task == kTuningTask) {
    vertex::HyperparameterTuningJob job;
    ReadMessage(inputs, kInputs, job, draft.provenance, draft.diagnostics);
    draft.job = AnyJob::Of(std::move(job));
    draft.spec_field = draft.job.SpecField();
    for (const char* field : {"trialJobSpec", "studySpec", "maxTrialCount", "parallelTrialCount",
                              "maxFailedTrialCount"})
      draft.origins[field] = Format("{}.{}", kInputs, field);
  } else {
    Site(&draft.diagnostics, "trainingTaskDefinition")
        .Error("is {}. shunter runs {}/{} and {}, and no AutoML task.", Quoted(definition),
               kDefinitions, kCustomTask, kTuningTask);
    draft.diagnostics.back().line = draft.provenance.LineOf("trainingTaskDefinition");
    draft.is_job = false;
  }
}

void WriteTrainingTask(const AnyJob& job, Json& pipeline) {
  Json inputs = ParseJsonObject(job.ToJson()).value_or(Json::object());
  for (const char* field : {"displayName", "labels", "encryptionSpec"}) {
    if (inputs.contains(field)) pipeline[field] = inputs[field];
    inputs.erase(field);
  }
  pipeline["trainingTaskDefinition"] =
      Format("{}/{}", kDefinitions, job.tuning ? kTuningTask : kCustomTask);
  pipeline[kInputs] = job.tuning ? inputs : inputs["jobSpec"];
}

std::string BackingJobName(const std::string& pipeline) {
  // With the ending, it stays within the limit of 128.
  constexpr size_t kLongestStem = 117;
  return Format("{}-custom-job", FirstCodePoints(pipeline, kLongestStem));
}

std::string BackingJobKey(const AnyJob& job) {
  return job.tuning ? "backingHyperparameterTuningJob" : "backingCustomJob";
}

}  // namespace shunter::spec
