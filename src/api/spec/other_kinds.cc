#include "api/spec/other_kinds.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/legacy_job.h"
#include "api/spec/training_task.h"
#include "google/cloud/aiplatform/v1/training_pipeline.pb.h"

namespace shunter::spec {
namespace {

bool HasKeyLike(const Node& root, const Strings& keys) {
  // Another kind of file may keep an anchor under any name.
  for (const char* own : {"workerPoolSpecs", "jobSpec", "studySpec"}) {
    if (root.Find(own) != nullptr) return false;
  }
  return std::ranges::any_of(
      root.children, [&](const Node& entry) { return Nearest(entry.key, keys).has_value(); });
}

// A path that does not begin with a field of `top` is taken to lie below `inner`.
void AssignAll(const Strings& assignments, const google::protobuf::Descriptor* top,
               std::string_view inner, Node& root, Diagnostics& diagnostics) {
  for (const std::string& assignment : assignments) {
    const std::string first = assignment.substr(0, assignment.find_first_of(".[="));
    const Status assigned =
        Assign(root, resource::FindField(top, first) == nullptr ? Format("{}.{}", inner, assignment)
                                                                : assignment);
    if (!assigned.ok()) diagnostics.push_back({.message = MessageOf(assigned)});
  }
}

Json JsonOf(const google::protobuf::Message& message) {
  return ParseJsonObject(resource::ToJson(message)).value_or(Json::object());
}

}  // namespace

bool IsLegacyFile(const Node& root) { return HasKeyLike(root, {"trainingInput", "jobId"}); }

void ReadLegacyFile(Node root, const Strings& assignments, JobDraft& draft) {
  AssignAll(assignments, ml::Job::descriptor(), "trainingInput", root, draft.diagnostics);
  ml::Job legacy;
  ReadMessage(root, "", legacy, draft.provenance, draft.diagnostics);
  Diagnostics found;
  draft.job = ConvertLegacy(legacy, found, draft.origins);
  draft.region = legacy.training_input().region();
  if (const Status region = resource::CheckRegion(draft.region);
      !draft.region.empty() && !region.ok())
    Site(&found, "trainingInput.region").Error("is wrong: {}", MessageOf(region));
  // With a tier that could not be read, nothing that depends on it is a mistake.
  if (!draft.provenance.unreadable.contains("trainingInput.scaleTier"))
    AddLocated(std::move(found), draft);
  draft.kind = JobDraft::Kind::kLegacy;
  draft.original = JsonOf(legacy);
}

bool IsPipelineFile(const Node& root) {
  return HasKeyLike(root, {"trainingTaskDefinition", "trainingTaskInputs"});
}

void ReadPipelineFile(Node root, const Strings& assignments, JobDraft& draft) {
  AssignAll(assignments, vertex::TrainingPipeline::descriptor(), "trainingTaskInputs", root,
            draft.diagnostics);
  Node inputs{.line = root.line};
  if (const Node* given = root.Find("trainingTaskInputs")) {
    inputs = *given;
    root.children.erase(root.children.begin() + (given - root.children.data()));
  }
  vertex::TrainingPipeline pipeline;
  ReadMessage(root, "", pipeline, draft.provenance, draft.diagnostics);
  ReadTrainingTask(pipeline.training_task_definition(), inputs, draft);
  vertex::CustomJob& job = draft.job.common;
  job.set_display_name(pipeline.display_name());
  *job.mutable_labels() = pipeline.labels();
  draft.kind = JobDraft::Kind::kPipeline;
  draft.original = JsonOf(pipeline);
}

}  // namespace shunter::spec
