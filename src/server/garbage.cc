#include "server/garbage.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/any_job.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/operation.pb.h"
#include "google/longrunning/operations.pb.h"
#include "node/python/python_environment.h"
#include "services/jobs/roster.h"
#include "services/logs/entry_files.h"
#include "services/pipelines/cache.h"
#include "services/storage/live_jobs.h"
#include "services/storage/storage_api.h"

namespace shunter::server {
namespace {

namespace fs = std::filesystem;

struct Tally {
  int64_t count = 0;
  int64_t bytes = 0;
  // The first failure to remove something. It does not stop the rest.
  Status status;
};

std::optional<Nanos> ModifiedAt(const std::string& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return std::nullopt;
  return NanosOf(info.st_mtim);
}

int64_t BytesIn(const std::string& path) {
  const auto on_disk = [](const fs::path& one) -> int64_t {
    struct stat info{};
    return lstat(one.c_str(), &info) == 0 ? info.st_blocks * 512 : 0;
  };
  int64_t bytes = on_disk(path);
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied,
                                              error);
       !error && entry != end(entry); entry.increment(error))
    bytes += on_disk(entry->path());
  return bytes;
}

using Ids = std::set<std::string>;

// The ids of the resources whose names match one of `patterns`, in each of which `*` is one part.
StatusOr<Ids> IdsOf(store::Store& store, const Strings& patterns) {
  Ids ids;
  RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
    for (const std::string& pattern : patterns) {
      ASSIGN_OR_RETURN(const Strings names, snapshot.Names(pattern));
      for (const std::string& name : names) {
        if (std::ranges::count(name, '/') == std::ranges::count(pattern, '/'))
          ids.insert(BaseName(name));
      }
    }
    return OkStatus();
  }));
  return ids;
}

StatusOr<Ids> IdsOfAllJobs(store::Store& store) {
  Strings patterns = {jobs::RunNameOf("*")};
  for (const std::string_view kind : {spec::kCustomJobs, spec::kTuningJobs, spec::kNasJobs})
    patterns.push_back(Format("projects/*/locations/*/{}/*", kind));
  return IdsOf(store, patterns);
}

class Collector {
 public:
  Collector(Nanos cutoff, Nanos oldest_live_job, bool dry_run)
      : cutoff_(cutoff), oldest_live_job_(oldest_live_job), dry_run_(dry_run) {}

  Tally Environments(const std::string& folder) const {
    Tally tally;
    for (const std::string& path : EntriesOf(folder)) {
      // A job holds this while it makes the environment, or marks it as used.
      const StatusOr<Fd> lock = TryLock(path + ".lock");
      const std::optional<Nanos> used = ModifiedAt(Format("{}/{}", path, node::kUsedMark));
      if (!lock.ok() || (used ? *used >= std::min(cutoff_, oldest_live_job_) : !IsOldAndIdle(path)))
        continue;
      Remove(path, tally);
    }
    return tally;
  }

  // For things whose use leaves no mark.
  Tally Unmarked(const std::string& folder, const std::string& keep = "") const {
    Tally tally;
    for (const std::string& path : EntriesOf(folder)) {
      if (path != keep && IsOldAndIdle(path)) Remove(path, tally);
    }
    return tally;
  }

  // The log and metric folders of jobs that are gone. A crash during a deletion leaves them.
  StatusOr<Tally> JobFolders(const StateFolder& state, store::Store& store) const {
    // They are listed before the jobs are, so that a new job's folder is never taken for an orphan.
    Strings paths = EntriesOf(state.Metrics());
    // But a trial's metric folder is made, empty, just before its job is stored.
    std::erase_if(paths, [](const std::string& path) {
      return ModifiedAt(path) > NowNanos() - kMinute && EntriesOf(path).empty();
    });
    for (const std::string& project : EntriesOf(state.Logs()))
      std::ranges::copy(EntriesOf(project), std::back_inserter(paths));
    ASSIGN_OR_RETURN(const Ids owners, IdsOfAllJobs(store));
    Tally tally;
    for (const std::string& path : paths) {
      const std::string id = BaseName(path);
      if (IsOld(path) && !owners.contains(id) && id != logs::kProjectEntries) Remove(path, tally);
    }
    return tally;
  }

  StatusOr<Tally> Attempts(const std::string& folder, store::Store& store,
                           executor::Executor& executor) const {
    const Strings paths = EntriesOf(folder);
    ASSIGN_OR_RETURN(const Ids owners, IdsOf(store, {jobs::RunNameOf("*")}));
    Tally tally;
    for (const std::string& path : paths) {
      if (!IsOld(path) || owners.contains(jobs::JobIdOfAttempt(BaseName(path)))) continue;
      const int64_t bytes = BytesIn(path);
      // The executor refuses while any of the attempt's processes is left.
      const Status removed = dry_run_ ? OkStatus() : executor.Remove(BaseName(path));
      if (!absl::IsFailedPrecondition(removed)) tally.status.Update(removed);
      if (!removed.ok()) continue;
      ++tally.count;
      tally.bytes += bytes;
    }
    return tally;
  }

  Tally Uploads(storage::StorageApi& storage) const {
    // A live job may be between two pieces of one.
    const auto freed = storage.DropAbandonedUploads(std::min(cutoff_, oldest_live_job_), dry_run_);
    return {.count = freed.count, .bytes = freed.bytes};
  }

  StatusOr<Tally> IndexEntries(storage::StorageApi& storage) const {
    ASSIGN_OR_RETURN(const int64_t count, storage.DropStaleEntries(cutoff_, dry_run_));
    return Tally{.count = count};
  }

  StatusOr<Tally> CacheEntries(store::Store& store) const {
    ASSIGN_OR_RETURN(const int64_t count, pipelines::DropStaleCacheEntries(store, dry_run_));
    return Tally{.count = count};
  }

  StatusOr<Tally> Operations(store::Store& store) const {
    Strings old;
    Tally tally;
    RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
      google::longrunning::Operation operation;
      const store::Range all{.collection = "projects/*/operations", .is_pattern = true};
      return snapshot.Scan(all, operation, [&](int64_t /*position*/) {
        // Every operation's metadata begins as a deletion's does.
        vertex::DeleteOperationMetadata metadata;
        if (metadata.ParseFromString(operation.metadata().value()) &&
            resource::FromTimestamp(metadata.generic_metadata().create_time()) < cutoff_) {
          old.push_back(operation.name());
          ++tally.count;
        }
        return true;
      });
    }));
    // In parts, since a nearly full disk has no room for one large commit.
    constexpr size_t kAtOnce = 200;
    for (size_t first = 0; !dry_run_ && first < old.size(); first += kAtOnce) {
      RETURN_IF_ERROR(store.WriteUrgently([&](store::Transaction& transaction) {
        for (size_t i = first; i < std::min(first + kAtOnce, old.size()); ++i)
          RETURN_IF_ERROR(transaction.Delete(old[i]));
        return OkStatus();
      }));
    }
    return tally;
  }

 private:
  // Lock files stay, since a job may be waiting on one.
  static Strings EntriesOf(const std::string& folder) {
    Strings paths = PathsIn(folder);
    std::erase_if(paths, [](const std::string& path) { return path.ends_with(".lock"); });
    return paths;
  }

  bool IsOld(const std::string& path) const { return ModifiedAt(path).value_or(kNever) < cutoff_; }
  bool IsOldAndIdle(const std::string& path) const {
    return oldest_live_job_ == kNever && IsOld(path);
  }

  void Remove(const std::string& path, Tally& tally) const {
    ++tally.count;
    tally.bytes += BytesIn(path);
    if (dry_run_) return;
    // What a crash leaves of it must not pass for the whole.
    const std::string doomed = path.ends_with(".removed") ? path : path + ".removed";
    if (doomed != path) {
      tally.status.Update(RemoveTree(doomed));
      if (rename(path.c_str(), doomed.c_str()) != 0 && errno != ENOENT)
        tally.status.Update(SystemError("Cannot remove {}", path));
    }
    tally.status.Update(RemoveTree(doomed));
  }

  Nanos cutoff_;
  Nanos oldest_live_job_;
  bool dry_run_;
};

}  // namespace

StatusOr<Json> CollectGarbage(const GarbageSources& sources, const Json& request) {
  const StateFolder& state = *sources.state;
  store::Store& store = *sources.store;
  const Json& days = JsonField(request, "olderThanDays");
  if (!days.is_number_integer() || days < 0 || days > kMaxGarbageDays)
    return InvalidArgument("olderThanDays must be a whole number from 0 to {}.", kMaxGarbageDays);
  const bool dry_run = JsonField(request, "dryRun") == true;
  ASSIGN_OR_RETURN(const Nanos oldest_live_job, storage::CreationOfOldestLiveJob(store));
  const Collector collector(NowNanos() - days.get<int64_t>() * kDay, oldest_live_job, dry_run);

  Json removed = Json::object();
  Status status;
  const auto report = [&](const char* kind, const StatusOr<Tally>& tally) {
    if (tally.ok()) removed[kind] = {{"count", tally->count}, {"bytes", tally->bytes}};
    status.Update(tally.ok() ? tally->status : tally.status());
  };
  // Files first: they make the room that the store's changes need.
  report("environments", collector.Environments(state.Environments()));
  report("images", collector.Unmarked(state.Images()));
  report("programs", collector.Unmarked(state.Programs(), ParentOf(sources.own_program)));
  report("uploads", collector.Uploads(*sources.storage));
  report("orphans", collector.JobFolders(state, store));
  report("attempts", collector.Attempts(state.Attempts(), store, *sources.executor));
  report("metadata", collector.IndexEntries(*sources.storage));
  report("cache", collector.CacheEntries(store));
  report("operations", collector.Operations(store));
  RETURN_IF_ERROR(status);
  // Without room for a second copy it stays as large as it is, and is filled again from within.
  const StatusOr<int64_t> compacted = dry_run ? 0 : store.Compact();
  if (!absl::IsResourceExhausted(compacted.status())) RETURN_IF_ERROR(compacted.status());
  return Json{{"removed", removed}, {"storeBytesFreed", compacted.value_or(0)}};
}

}  // namespace shunter::server
