#include "services/pipelines/cache.h"

#include "api/store/list.h"
#include "base/crypto.h"
#include "services/pipelines/files_digest.h"
#include "services/pipelines/lineage.h"
#include "services/pipelines/records.h"
#include "services/pipelines/task_values.h"

namespace shunter::pipelines {
namespace {

constexpr std::string_view kCacheEntries = "pipelineCache";

Json DescribeOutputs(const pipeline::Definitions& outputs) {
  Json parameters = Json::object();
  for (const auto& [name, one] : outputs.parameters) parameters[name] = Describe(one.type);
  Json artifacts = Json::object();
  for (const auto& [name, one] : outputs.artifacts) {
    artifacts[name] = Json::array({one.type.schema_title, one.type.schema_version,
                                   one.type.instance_schema, one.is_list, one.metadata});
  }
  return {{"parameters", parameters}, {"artifacts", artifacts}};
}

PipelineTask EntryOf(const PipelineTask& task) {
  PipelineTask entry;
  *entry.mutable_outputs() = task.outputs();
  entry.set_execution(task.execution());
  entry.set_cache_key(task.cache_key());
  entry.set_files_digest(task.files_digest());
  entry.set_cached_from(task.cached_from().empty() ? task.name() : task.cached_from());
  return entry;
}

}  // namespace

std::string CacheKeyOf(const std::string& pipeline_name, const Node& leaf) {
  Json key = {{"pipeline", pipeline_name}, {"outputs", DescribeOutputs(leaf.component->outputs)}};
  if (!leaf.task->cache_key.empty()) {
    key["component"] = leaf.task->component;
    key["key"] = leaf.task->cache_key;
    return Sha256(DumpJson(key));
  }
  const pipeline::Container& container = *leaf.component->AsContainer();
  key["inputs"] = InputsAsJson(leaf);
  key["image"] = container.image;
  key["command"] = container.command;
  key["args"] = container.args;
  for (const auto& [name, value] : container.env) key["env"][name] = value;
  return Sha256(DumpJson(key));
}

Cache::Cache(const Parts& parts, const vertex::PipelineJob& job)
    : parts_(parts),
      collection_(Format("{}/{}", MetadataStoreOf(job.name()), kCacheEntries)),
      owner_(OwnerOf(job)) {}

Status Cache::Resume(const store::Snapshot& snapshot, const std::string& job_name) {
  // It may have been deleted since, and its id given to somebody else's.
  const auto job = snapshot.Get<vertex::PipelineJob>(job_name);
  if (!job.ok() || OwnerOf(*job) != owner_) return UnlessNotFound(job.status());
  ASSIGN_OR_RETURN(const auto tasks, TasksOf(snapshot, job_name));
  for (const PipelineTask& task : tasks) {
    if (IsLeaf(task) && HasSucceeded(task.state())) resumed_[task.unique_name()] = EntryOf(task);
  }
  return OkStatus();
}

StatusOr<std::optional<PipelineTask>> Cache::Find(const Node& leaf, bool is_enabled) const {
  const PipelineTask& task = leaf.record;
  // An exit handler has this run to clear up after.
  if (const auto earlier = resumed_.find(task.unique_name());
      earlier != resumed_.end() && !leaf.outlasts_failure &&
      earlier->second.cache_key() == task.cache_key()) {
    ASSIGN_OR_RETURN(const bool has_metadata, HasMetadata(earlier->second));
    if (has_metadata && HasFiles(earlier->second)) return earlier->second;
  }
  if (!is_enabled) return std::nullopt;
  const std::string name = NameOf(task);
  if (const auto added = added_.find(name); added != added_.end())
    return HasFiles(added->second) ? std::optional(added->second) : std::nullopt;
  StatusOr<PipelineTask> entry = parts_.store->Get<PipelineTask>(name);
  if (absl::IsNotFound(entry.status()) || absl::IsDataLoss(entry.status())) return std::nullopt;
  RETURN_IF_ERROR(entry.status());
  ASSIGN_OR_RETURN(const bool has_metadata, HasMetadata(*entry));
  return has_metadata && HasFiles(*entry) ? std::optional(*std::move(entry)) : std::nullopt;
}

std::string Cache::DigestOf(const PipelineValues& outputs) const {
  return DigestOfFiles(outputs, owner_, *parts_.paths, *parts_.buckets);
}

Status Cache::Add(const PipelineTask& task, bool is_enabled) {
  const std::string name = NameOf(task);
  if (!is_enabled) {
    ASSIGN_OR_RETURN(const int64_t older,
                     parts_.store->ReadFor([&](const store::Snapshot& snapshot) {
                       return snapshot.PositionOf(name);
                     }));
    if (older == 0) return OkStatus();
  }
  (added_[name] = EntryOf(task)).set_name(name);
  return OkStatus();
}

Status Cache::Store(store::Transaction& transaction) const {
  for (const auto& [name, entry] : added_) RETURN_IF_ERROR(transaction.Put(entry));
  return OkStatus();
}

std::string Cache::NameOf(const PipelineTask& task) const {
  return Format("{}/{}", collection_, Sha256(Format("{} {}", task.cache_key(), owner_)));
}

StatusOr<bool> Cache::HasMetadata(const PipelineTask& entry) const {
  Strings names = {entry.execution()};
  for (const auto& [key, list] : entry.outputs().artifacts()) {
    for (const vertex::Artifact& artifact : list.artifacts()) names.push_back(artifact.name());
  }
  return parts_.store->ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<bool> {
    for (const std::string& name : names) {
      ASSIGN_OR_RETURN(const int64_t position, snapshot.PositionOf(name));
      if (position == 0) return false;
    }
    return true;
  });
}

bool Cache::HasFiles(const PipelineTask& entry) const {
  return !entry.files_digest().empty() && entry.files_digest() == DigestOf(entry.outputs());
}

StatusOr<int64_t> DropStaleCacheEntries(store::Store& store, bool dry_run) {
  Strings stale;
  RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
    PipelineTask entry;
    return snapshot.Scan(store::Everywhere(kCacheEntries), entry, [&](int64_t /*position*/) {
      if (snapshot.PositionOf(entry.execution()).value_or(1) == 0) stale.push_back(entry.name());
      return true;
    });
  }));
  if (dry_run || stale.empty()) return std::ssize(stale);
  RETURN_IF_ERROR(store.WriteUrgently([&](store::Transaction& transaction) {
    for (const std::string& name : stale) RETURN_IF_ERROR(transaction.Delete(name));
    return OkStatus();
  }));
  return std::ssize(stale);
}

}  // namespace shunter::pipelines
