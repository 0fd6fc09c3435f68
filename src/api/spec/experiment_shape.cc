#include "api/spec/experiment_shape.h"

#include <array>
#include <cmath>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/any_job.h"
#include "api/spec/study_shape.h"
#include "base/file.h"

namespace shunter::spec {
namespace {

bool NamesOutput(std::string_view flag) {
  const std::string name = ToLower(flag);
  const auto has = [&](std::string_view part) { return Contains(name, part); };
  return name.starts_with('-') &&
         std::ranges::any_of(
             std::array{"log", "out", "job", "model", "work", "save", "summar", "tensorboard"},
             has) &&
         std::ranges::any_of(std::array{"dir", "folder", "path"}, has);
}

// With a final slash, or "" if it is no path in a bucket.
std::string AsFolder(std::string_view path) {
  const std::string uri =
      ConsumePrefix(path, "/gcs/") ? Format("gs://{}", path) : std::string(path);
  if (!resource::ParseObjectUri(uri).ok()) return "";
  return uri.ends_with('/') ? uri : uri + "/";
}

}  // namespace

const google::protobuf::Value& EntryOf(const google::protobuf::Struct& object,
                                       const std::string& key) {
  const auto found = object.fields().find(key);
  return found == object.fields().end() ? google::protobuf::Value::default_instance()
                                        : found->second;
}

std::string CellText(const google::protobuf::Value& value) {
  if (value.has_number_value() && !std::isfinite(value.number_value()))
    return std::isnan(value.number_value()) ? "nan" : Format("{}", value.number_value());
  if (value.has_number_value() || value.has_string_value()) return ValueText(value);
  const bool is_null =
      value.has_null_value() || value.kind_case() == google::protobuf::Value::KIND_NOT_SET;
  return is_null ? "" : resource::ToJson(value);
}

std::string BoardRunArtifactOf(const std::string& run) {
  return Format("{}/artifacts/{}-tb-run", resource::ParentNameOf(run), BaseName(run));
}

std::string RunNameIn(const std::string& experiment, const std::string& run) {
  const std::string id = BaseName(run);
  std::string_view name = id;
  ConsumePrefix(name, BaseName(experiment) + "-");
  return std::string(name);
}

Strings JobsOf(const vertex::Context& run) {
  Strings names;
  for (const auto& job : EntryOf(run.metadata(), kJobsKey).list_value().values())
    names.push_back(EntryOf(job.struct_value(), kJobNameKey).string_value());
  return names;
}

std::string SearchIdOf(const vertex::CustomJob& job) {
  const auto label = job.labels().find(std::string(kTuningJobLabel));
  return label == job.labels().end() ? "" : label->second;
}

Strings OutputFoldersOf(const vertex::CustomJobSpec& spec) {
  Strings found = {AsFolder(OutputOf(spec))};
  const Strings words =
      spec.worker_pool_specs().empty() ? Strings() : CommandOf(spec.worker_pool_specs(0));
  for (size_t i = 0; i < words.size(); ++i) {
    const auto [flag, value] = Cut(words[i], "=");
    if (NamesOutput(flag))
      found.push_back(AsFolder(value.empty() && i + 1 < words.size() ? words[i + 1] : value));
  }
  Strings folders;
  for (const std::string& folder : found) {
    const auto holds_it = [&](const std::string& other) {
      return !other.empty() && other != folder && folder.starts_with(other);
    };
    if (!folder.empty() && std::ranges::none_of(found, holds_it) &&
        std::ranges::count(folders, folder) == 0)
      folders.push_back(folder);
  }
  return folders;
}

}  // namespace shunter::spec
