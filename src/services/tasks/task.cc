#include "services/tasks/task.h"

#include "api/resource/names.h"
#include "base/file.h"

namespace shunter::tasks {

std::string FolderOf(const Run& run, const Task& task) {
  const resource::Name name =
      resource::ParseName(run.facts.job_resource_name).value_or(resource::Name());
  return JoinPath(run.facts.root,
                  Format("{}/{}/{}_{}", resource::ProjectNumber(name.project), BaseName(name.rest),
                         ReplaceAll(task.name, "/", "-"), task.id));
}

Artifacts PlannedOutputs(const Run& run, const Task& task) {
  Artifacts outputs;
  const std::string folder = FolderOf(run, task);
  for (const auto& [key, definition] : task.component->outputs.artifacts) {
    vertex::Artifact& artifact = outputs[key].emplace_back();
    artifact.set_display_name(key);
    artifact.set_uri(JoinPath(folder, key));
    artifact.set_schema_title(definition.type.schema_title);
    artifact.set_schema_version(definition.type.schema_version);
    *artifact.mutable_metadata() = pipeline::ToStruct(definition.metadata);
  }
  return outputs;
}

}  // namespace shunter::tasks
