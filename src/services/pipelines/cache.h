#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/store/store.h"
#include "services/jobs/job_paths.h"
#include "services/pipelines/node.h"
#include "services/storage/buckets.h"

namespace shunter::pipelines {

// What a container task's result depends on, as on Vertex: its inputs, its outputs' definitions,
// its image, command, arguments and variables, and the pipeline's name.
std::string CacheKeyOf(const std::string& pipeline_name, const Node& leaf);

// The results that one run may take over. An entry is a PipelineTask with only its outputs, its
// execution and the digest of its files. Each member has entries of their own, so that nobody can
// plant a result in another's run, or be handed one from a bucket that is not theirs.
class Cache {
 public:
  struct Parts {
    store::Store* store;
    const jobs::JobPaths* paths;
    const storage::Buckets* buckets;
  };

  Cache(const Parts& parts, const vertex::PipelineJob& job);

  // Lets this run take over what succeeded in another, whether or not that was cached.
  Status Resume(const store::Snapshot& snapshot, const std::string& job_name);

  // The entry for a task that has its `cache_key`, if its metadata and files are as they were left.
  // Unless `is_enabled`, only the run that is resumed counts.
  StatusOr<std::optional<PipelineTask>> Find(const Node& leaf, bool is_enabled) const;

  std::string DigestOf(const PipelineValues& outputs) const;
  // For a task that has done its work. Unless `is_enabled`, it only replaces an older entry.
  Status Add(const PipelineTask& task, bool is_enabled);
  // Writes what was added. Call Stored() once that is committed.
  Status Store(store::Transaction& transaction) const;
  void Stored() { added_.clear(); }

 private:
  std::string NameOf(const PipelineTask& task) const;
  StatusOr<bool> HasMetadata(const PipelineTask& entry) const;
  bool HasFiles(const PipelineTask& entry) const;

  Parts parts_;
  std::string collection_;
  std::string owner_;
  // By the tasks' unique names.
  std::map<std::string, PipelineTask> resumed_;
  // By their names.
  std::map<std::string, PipelineTask> added_;
};

// Removes the entries whose executions have been deleted, and says how many there were.
StatusOr<int64_t> DropStaleCacheEntries(store::Store& store, bool dry_run);

}  // namespace shunter::pipelines
