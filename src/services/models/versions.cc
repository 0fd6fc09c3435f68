#include "services/models/versions.h"

#include <absl/strings/ascii.h>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/file.h"
#include "proto/models.pb.h"

namespace shunter::models {
namespace {

std::string FilesRecordOf(const vertex::Model& version) {
  return StoredVersionName(version) + "/files/1";
}

std::string UsesOf(const vertex::Model& version) { return StoredVersionName(version) + "/uses"; }

StatusOr<bool> IsLive(const store::Snapshot& snapshot, const VersionUse& use) {
  const StatusOr<vertex::CustomJob> job = snapshot.Get<vertex::CustomJob>(use.job());
  RETURN_IF_ERROR(UnlessNotFound(job.status()));
  return job.ok() && !spec::HasEnded(job->state());
}

// Stores the model's counter, moved on by `step`, and returns it.
StatusOr<int64_t> AdvanceCounter(store::Transaction& transaction, const std::string& model,
                                 int step) {
  const std::string name = model + "/counters/1";
  StatusOr<ModelCounter> counter = transaction.Get<ModelCounter>(name);
  if (absl::IsNotFound(counter.status())) {
    ASSIGN_OR_RETURN(const auto versions, AllVersions(transaction, model));
    counter = ModelCounter();
    counter->set_name(name);
    counter->set_last_version_id(std::ssize(versions));
  }
  RETURN_IF_ERROR(counter.status());
  counter->set_last_version_id(counter->last_version_id() + step);
  RETURN_IF_ERROR(transaction.Put(*counter));
  return counter->last_version_id();
}

}  // namespace

const operations::Kind& Models() {
  static const operations::Kind kKind(vertex::Model::default_instance(), {std::string(kModels)});
  return kKind;
}

StatusOr<std::string> StoredModelName(std::string_view name) {
  return Models().Canonical(Cut(name, "@").first);
}

std::string VersionsOf(const std::string& model) { return model + "/versions"; }

std::string StoredVersionName(const vertex::Model& version) {
  return JoinPath(VersionsOf(version.name()), version.version_id());
}

std::string VersionedName(const vertex::Model& version) {
  return Format("{}@{}", version.name(), version.version_id());
}

StatusOr<vertex::Model> GetModel(const store::Snapshot& snapshot, std::string_view name) {
  ASSIGN_OR_RETURN(const std::string model, StoredModelName(name));
  const std::string_view wanted = Cut(name, "@").second;
  ASSIGN_OR_RETURN(vertex::Model usual, snapshot.Get<vertex::Model>(model));
  if (wanted.empty() || wanted == usual.version_id()) return usual;
  ASSIGN_OR_RETURN(auto versions, AllVersions(snapshot, model));
  for (vertex::Model& version : versions) {
    if (version.version_id() == wanted || HasAlias(version, wanted)) return std::move(version);
  }
  return NotFound("The model {} has no version or alias {}.", model, Quoted(wanted));
}

StatusOr<std::vector<vertex::Model>> AllVersions(const store::Snapshot& snapshot,
                                                 const std::string& model) {
  ASSIGN_OR_RETURN(auto versions, snapshot.All<vertex::Model>(VersionsOf(model)));
  for (vertex::Model& version : versions) version.set_name(model);
  return versions;
}

void AddWhatIsSupported(vertex::Model& version) {
  vertex::Model::ExportFormat& format = *version.add_supported_export_formats();
  format.set_id(std::string(kExportFormat));
  format.add_exportable_contents(vertex::Model::ExportFormat::ARTIFACT);
  if (version.container_spec().image_uri().empty()) return;
  version.add_supported_deployment_resources_types(vertex::Model::DEDICATED_RESOURCES);
  for (const char* input : {"jsonl", "csv", "tf-record", "tf-record-gzip", "file-list"})
    version.add_supported_input_storage_formats(input);
  version.add_supported_output_storage_formats("jsonl");
}

Status PutVersion(store::Transaction& transaction, vertex::Model version) {
  version.clear_supported_export_formats();
  version.clear_supported_deployment_resources_types();
  version.clear_supported_input_storage_formats();
  version.clear_supported_output_storage_formats();
  if (HasAlias(version, kDefaultAlias)) RETURN_IF_ERROR(transaction.Put(version));
  version.set_name(StoredVersionName(version));
  return transaction.Put(version);
}

Status AddVersion(store::Transaction& transaction, const std::string& files,
                  vertex::Model& version) {
  const StatusOr<vertex::Model> model = transaction.Get<vertex::Model>(version.name());
  RETURN_IF_ERROR(UnlessNotFound(model.status()));
  ASSIGN_OR_RETURN(const int64_t id, AdvanceCounter(transaction, version.name(), 1));
  const Nanos now = NowNanos();
  version.set_version_id(std::to_string(id));
  version.set_etag(Format("{:016}", now / kMicrosecond));
  *version.mutable_update_time() = resource::ToTimestamp(now);
  *version.mutable_version_create_time() = version.update_time();
  *version.mutable_version_update_time() = version.update_time();
  *version.mutable_create_time() = model.ok() ? model->create_time() : version.update_time();
  if (model.ok()) {
    version.set_display_name(model->display_name());
    if (version.description().empty()) version.set_description(model->description());
  } else if (!HasAlias(version, kDefaultAlias)) {
    version.add_version_aliases(std::string(kDefaultAlias));
  }
  RETURN_IF_ERROR(ClaimAliases(transaction, version));
  RETURN_IF_ERROR(PutVersion(transaction, version));
  if (files.empty()) return OkStatus();
  VersionFiles record;
  record.set_name(FilesRecordOf(version));
  record.set_uri(files);
  return transaction.Put(record);
}

Status KeepLastVersionId(store::Transaction& transaction, const std::string& model) {
  return AdvanceCounter(transaction, model, 0).status();
}

bool HasAlias(const vertex::Model& version, std::string_view alias) {
  return std::ranges::count(version.version_aliases(), alias) > 0;
}

Status CheckAlias(std::string_view alias) {
  const auto is_inner = [](char c) { return absl::ascii_isalnum(c) || c == '-'; };
  if (alias.size() >= 2 && alias.size() <= resource::kLongestId && absl::ascii_islower(alias[0]) &&
      std::ranges::all_of(alias, is_inner) &&
      (absl::ascii_islower(alias.back()) || absl::ascii_isdigit(alias.back())))
    return OkStatus();
  return InvalidArgument(
      "{} cannot be an alias. Use 2 to 128 letters, digits and hyphens. Begin with a lower-case "
      "letter, and end with one or with a digit.",
      Quoted(alias));
}

Status ClaimAliases(store::Transaction& transaction, const vertex::Model& version) {
  if (version.version_aliases().empty()) return OkStatus();
  ASSIGN_OR_RETURN(auto versions, AllVersions(transaction, version.name()));
  for (vertex::Model& other : versions) {
    if (other.version_id() == version.version_id()) continue;
    auto& aliases = *other.mutable_version_aliases();
    const auto moved = std::ranges::remove_if(
        aliases, [&](const std::string& alias) { return HasAlias(version, alias); });
    if (moved.empty()) continue;
    aliases.erase(moved.begin(), moved.end());
    RETURN_IF_ERROR(PutVersion(transaction, other));
  }
  return OkStatus();
}

StatusOr<std::string> OwnCopyOf(const store::Snapshot& snapshot, const vertex::Model& version) {
  const StatusOr<VersionFiles> record = snapshot.Get<VersionFiles>(FilesRecordOf(version));
  RETURN_IF_ERROR(UnlessNotFound(record.status()));
  return record.ok() ? record->uri() : "";
}

StatusOr<std::string> FilesOf(const store::Snapshot& snapshot, const vertex::Model& version) {
  ASSIGN_OR_RETURN(const std::string copy, OwnCopyOf(snapshot, version));
  return copy.empty() ? version.artifact_uri() : copy;
}

Status RecordUse(store::Transaction& transaction, const vertex::Model& version,
                 const std::string& job) {
  RETURN_IF_ERROR(GetModel(transaction, VersionedName(version)).status());
  ASSIGN_OR_RETURN(const auto earlier, transaction.All<VersionUse>(UsesOf(version)));
  for (const VersionUse& use : earlier) {
    if (use.job() == job) continue;
    ASSIGN_OR_RETURN(const bool is_live, IsLive(transaction, use));
    if (!is_live) RETURN_IF_ERROR(transaction.Delete(use.name()));
  }
  VersionUse use;
  use.set_name(JoinPath(UsesOf(version), BaseName(job)));
  use.set_job(job);
  return transaction.Put(use);
}

Status CheckUnused(const store::Snapshot& snapshot, const vertex::Model& version) {
  if (!version.deployed_models().empty()) {
    return FailedPrecondition("{} is deployed on {}. Undeploy it first.", VersionedName(version),
                              version.deployed_models(0).endpoint());
  }
  ASSIGN_OR_RETURN(const auto uses, snapshot.All<VersionUse>(UsesOf(version)));
  for (const VersionUse& use : uses) {
    ASSIGN_OR_RETURN(const bool is_live, IsLive(snapshot, use));
    if (!is_live) continue;
    return FailedPrecondition(
        "The batch prediction job {} uses {}. Wait for its end, or cancel it.", BaseName(use.job()),
        VersionedName(version));
  }
  return OkStatus();
}

}  // namespace shunter::models
