#include "api/pipeline/placeholder_syntax.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/pipeline/values.h"

namespace shunter::pipeline {
namespace {

constexpr size_t kMaxPlaceholderBytes = 1024;

const ByName<std::string Facts::*>& FactFields() {
  static const ByName<std::string Facts::*> kFields = {
      {"pipeline_job_name", &Facts::job_name},
      {"pipeline_job_resource_name", &Facts::job_resource_name},
      {"pipeline_job_uuid", &Facts::job_uuid},
      {"pipeline_job_create_time_utc", &Facts::create_time},
      {"pipeline_job_schedule_time_utc", &Facts::schedule_time},
      {"pipeline_root", &Facts::root},
      {"pipeline_google_cloud_project_id", &Facts::project},
      {"pipeline_google_cloud_location", &Facts::location},
      {"pipeline_service_account", &Facts::service_account},
      {"pipeline_network", &Facts::network},
      {"pipeline_persistent_resource_id", &Facts::persistent_resource_id},
      {"pipeline_encryption_key_name", &Facts::encryption_key_name},
      {"pipeline_task_name", &Facts::task_name},
      {"pipeline_task_uuid", &Facts::task_uuid},
  };
  return kFields;
}

// Each of these takes its part off the front of `text`, if it is there.
std::string TakeField(std::string_view& text) {
  if (!ConsumePrefix(text, ".")) return "";
  const auto in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  std::string word(text.begin(), std::ranges::find_if_not(text, in_word));
  text.remove_prefix(word.size());
  return word;
}

std::optional<std::string> TakeKey(std::string_view& text) {
  if (!text.starts_with("['") && !text.starts_with("[\"")) return std::nullopt;
  const size_t end = text.find(std::string{text[1], ']'}, 2);
  if (end == std::string_view::npos) return std::nullopt;
  std::string key(text.substr(2, end - 2));
  text.remove_prefix(end + 2);
  return key;
}

std::optional<size_t> TakeIndex(std::string_view& text) {
  const size_t end = text.find(']');
  if (!text.starts_with('[') || end == std::string_view::npos) return std::nullopt;
  const std::optional<int64_t> index = ParseInt(text.substr(1, end - 1));
  if (!index || *index < 0) return std::nullopt;
  text.remove_prefix(end + 1);
  return *index;
}

bool ReadArtifactPart(std::string_view& path, Placeholder& placeholder) {
  placeholder.index = TakeIndex(path);
  if (path.empty()) return true;
  std::string& field = placeholder.field;
  field = TakeField(path);
  if (field == "properties" || field == "custom_properties") field = "metadata";
  if (field == "metadata") placeholder.metadata_key = TakeKey(path);
  return field == "uri" || field == "path" || field == "name" || field == "metadata";
}

// `path` is what stands between "{{$" and "}}", less a json_escape.
Placeholder::Kind ReadPath(std::string_view path, Placeholder& placeholder) {
  using enum Placeholder::Kind;
  if (path.empty()) return kExecutorInput;
  if (path == ".outputs.output_file" || path == ".outputMetadataUri") return kOutputFile;
  const std::string first = TakeField(path);
  placeholder.name = first;
  if (path.empty() && FactFields().contains(first)) return kFact;
  if (first != "inputs" && first != "outputs") return kUnknown;

  const bool input = first == "inputs";
  const std::string second = TakeField(path);
  const std::optional<std::string> key = TakeKey(path);
  Placeholder::Kind kind = kUnknown;
  if (second == "artifacts" && ReadArtifactPart(path, placeholder)) {
    kind = input ? kInputArtifact : kOutputArtifact;
  } else if (input && (second == "parameters" || second == "parameter_values")) {
    kind = kInputParameter;
  } else if (!input && second == "parameters" && TakeField(path) == "output_file") {
    kind = kOutputParameter;
  }
  if (!key || !path.empty() || kind == kUnknown) return kUnknown;
  placeholder.name = *key;
  return kind;
}

}  // namespace

std::optional<Placeholder> FindPlaceholder(std::string_view text, size_t from) {
  constexpr std::string_view kOpening = "{{$";
  for (size_t begin = text.find(kOpening, from); begin != std::string_view::npos;
       begin = text.find(kOpening, begin + 1)) {
    std::string_view path = text.substr(begin + kOpening.size(), kMaxPlaceholderBytes);
    path = path.substr(0, path.find(kOpening));
    const size_t length = path.find("}}");
    if (length == std::string_view::npos || (length > 0 && path[0] != '.')) continue;
    path = path.substr(0, length);
    Placeholder placeholder{.begin = begin, .end = begin + kOpening.size() + length + 2};
    if (path.ends_with(".json_escape[0]") || path.ends_with(".json_escape[1]")) {
      placeholder.escape = path[length - 2] - '0';
      path = path.substr(0, path.rfind('.'));
    }
    placeholder.kind = ReadPath(path, placeholder);
    return placeholder;
  }
  return std::nullopt;
}

Strings PlaceholderWords() {
  Strings words = NamesOf(FactFields());
  words.insert(words.end(), {"inputs", "outputs", "outputMetadataUri"});
  return words;
}

const std::string& FactNamed(const Facts& facts, std::string_view name) {
  return facts.*FactFields().at(std::string(name));
}

Json ParseCompound(std::string_view argument) {
  std::string_view start = Trim(argument);
  if (!ConsumePrefix(start, "{")) return nullptr;
  start = Trim(start);
  if (!start.starts_with("\"Concat\"") && !start.starts_with("\"IfPresent\"")) return nullptr;
  StatusOr<Json> compound = ParseJsonObject(argument);
  return compound.ok() && compound->size() == 1 ? *std::move(compound) : Json();
}

}  // namespace shunter::pipeline
