#include "services/tasks/task_folder.h"

#include <algorithm>

#include "api/pipeline/inputs.h"
#include "base/file.h"
#include "services/tasks/executor_input.h"
#include "services/tasks/python_json.h"

namespace shunter::tasks {
namespace {

// Reads the files of one task, which share one limit.
class OutputFiles {
 public:
  explicit OutputFiles(std::string folder) : folder_(std::move(folder)) {}

  // Nothing if there is no such file.
  StatusOr<std::optional<std::string>> Read(std::string_view name) {
    const std::string path = JoinPath(folder_, name);
    StatusOr<std::string> text = ReadFile(path, bytes_left_);
    if (absl::IsNotFound(text.status())) return std::nullopt;
    if (absl::IsOutOfRange(text.status())) {
      return InvalidArgument(
          "With the file {}, the task's output parameters and metadata are over the limit of {} "
          "bytes. Pass large values as artifacts.",
          Quoted(name), pipeline::kMaxOutputBytes);
    }
    if (!text.ok() && IsFolder(path))
      return InvalidArgument("The task made {} a folder. Write its value as a file.", Quoted(name));
    RETURN_IF_ERROR(text.status());
    bytes_left_ -= text->size();
    return *std::move(text);
  }

 private:
  std::string folder_;
  size_t bytes_left_ = pipeline::kMaxOutputBytes;
};

// A program that writes the message with protocol buffers may use either spelling.
const Json& FieldOf(const Json& object, const char* camel_case, const char* snake_case) {
  return JsonField(object, object.contains(camel_case) ? camel_case : snake_case);
}

// Null if the task gave none.
StatusOr<Json> ValueOf(const std::string& name, pipeline::ValueType type, const Json& written,
                       OutputFiles& files) {
  Json value = JsonField(FieldOf(written, "parameterValues", "parameter_values"), name);
  if (const Json& typed = JsonField(JsonField(written, "parameters"), name);
      value.is_null() && !typed.is_null())
    value = pipeline::UntypedValue(typed);
  StatusOr<Json> checked;
  if (value.is_null()) {
    ASSIGN_OR_RETURN(const std::optional<std::string> text, files.Read(name));
    if (!text) return Json();
    if (!IsUtf8(*text)) {
      return InvalidArgument("The output {} is not text in UTF-8. Pass bytes as an artifact.",
                             Quoted(name));
    }
    checked = pipeline::ParseValue(*text, type);
  } else {
    checked = pipeline::Conformed(std::move(value), type);
  }
  if (checked.ok()) return checked;
  return InvalidArgument("The output {} {}", Quoted(name), MessageOf(checked.status()));
}

Status Update(const std::string& key, const Json& written, vertex::Artifact& artifact) {
  const Json& uri = JsonField(written, "uri");
  const Json& metadata = JsonField(written, "metadata");
  if (!written.is_object() || !(uri.is_null() || uri.is_string()) ||
      !(metadata.is_null() || metadata.is_object())) {
    return InvalidArgument(
        "In {}, the artifact {} must be an object whose `uri` is a string and whose `metadata` is "
        "an object.",
        kExecutorOutputFile, Quoted(key));
  }
  if (const std::string text = JsonString(written, "uri"); !text.empty()) artifact.set_uri(text);
  for (const auto& entry : metadata.items())
    (*artifact.mutable_metadata()->mutable_fields())[entry.key()] =
        pipeline::ToValue(entry.value());
  return OkStatus();
}

StatusOr<Artifacts> ArtifactsOf(const Task& task, const Json& written) {
  Artifacts artifacts = task.outputs;
  int64_t count = 0;
  for (auto& [key, list] : artifacts) {
    const Json& given = JsonField(JsonField(JsonField(written, "artifacts"), key), "artifacts");
    const size_t wanted = given.is_array() ? given.size() : 0;
    if (wanted > 1 && !task.component->outputs.artifacts.at(key).is_list) {
      return InvalidArgument("The task gave {} artifacts for the output {}, which is no list.",
                             wanted, Quoted(key));
    }
    count += static_cast<int64_t>(std::max(wanted, list.size()));
    if (count > pipeline::kMaxArtifactsOfTask) {
      return InvalidArgument("The task has over {} output artifacts, which is the limit.",
                             pipeline::kMaxArtifactsOfTask);
    }
    if (wanted > list.size()) {
      vertex::Artifact added = list.front();
      added.clear_name();
      list.resize(wanted, added);
    }
    for (size_t i = 0; i < wanted; ++i) RETURN_IF_ERROR(Update(key, given[i], list[i]));
  }
  return artifacts;
}

bool HasOutputs(const Task& task) {
  return !task.outputs.empty() || !task.component->outputs.parameters.empty();
}

}  // namespace

Status PrepareFolder(const std::string& folder, const Task& task) {
  if (!HasOutputs(task)) return OkStatus();
  if (!IsFolder(folder)) return MakeFolders(folder, 0777);
  RETURN_IF_ERROR(RemoveTree(JoinPath(folder, kExecutorOutputFile)));
  for (const auto& [name, definition] : task.component->outputs.parameters)
    RETURN_IF_ERROR(RemoveTree(JoinPath(folder, name)));
  // Or a power loss could bring them back, to be taken for this try's.
  return SyncFolder(folder);
}

StatusOr<Outputs> ReadFolder(const std::string& folder, const Task& task) {
  Outputs outputs;
  if (!HasOutputs(task)) return outputs;
  OutputFiles files(folder);
  ASSIGN_OR_RETURN(const std::optional<std::string> text, files.Read(kExecutorOutputFile));
  const StatusOr<Json> written =
      text && !Trim(*text).empty() ? ParsePythonJson(*text) : Json::object();
  if (!written.ok()) {
    return InvalidArgument("The task's {} cannot be read. {}", kExecutorOutputFile,
                           MessageOf(written.status()));
  }
  for (const auto& [name, definition] : task.component->outputs.parameters) {
    ASSIGN_OR_RETURN(Json value, ValueOf(name, definition.type, *written, files));
    if (!value.is_null()) {
      outputs.parameters[name] = std::move(value);
    } else if (!definition.optional) {
      return FailedPrecondition(
          "The task ended without a value for its output {}. Return one, or write it to the "
          "output's file.",
          Quoted(name));
    }
  }
  ASSIGN_OR_RETURN(outputs.artifacts, ArtifactsOf(task, *written));
  return outputs;
}

}  // namespace shunter::tasks
