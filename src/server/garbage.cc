#include "server/garbage.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/file.h"
#include "executor/python_environment.h"
#include "google/cloud/aiplatform/v1/operation.pb.h"
#include "google/longrunning/operations.pb.h"
#include "jobs/reconciler.h"
#include "resource/fields.h"

namespace shunter::server {
namespace {

namespace fs = std::filesystem;

struct Tally {
  int64_t count = 0;
  int64_t bytes = 0;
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
  for (fs::recursive_directory_iterator entry(path, error); !error && entry != end(entry);
       entry.increment(error))
    bytes += on_disk(entry->path());
  return bytes;
}

// kNever if no job is live.
StatusOr<Nanos> CreationOfOldestLiveJob(store::Store& store) {
  Nanos oldest = kNever;
  RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
    JobRun run;
    const store::Range runs{.collection = ParentOf(jobs::RunNameOf("any")), .oldest_first = true};
    return snapshot.Scan(runs, run, [&](int64_t /*position*/) {
      const auto job = snapshot.Get<vertex::CustomJob>(run.job());
      if (job.ok() && spec::HasEnded(job->state())) return true;
      if (absl::IsNotFound(job.status())) return true;
      oldest = job.ok() ? resource::FromTimestamp(job->create_time()) : 0;
      return false;
    });
  }));
  return oldest;
}

class Collector {
 public:
  Collector(Nanos cutoff, Nanos oldest_live_job, bool dry_run)
      : cutoff_(cutoff), oldest_live_job_(oldest_live_job), dry_run_(dry_run) {}

  StatusOr<Tally> Environments(const std::string& folder) const {
    Tally tally;
    for (const std::string& path : EntriesOf(folder)) {
      // A job holds this while it makes the environment, or marks it as used.
      const StatusOr<Fd> lock = TryLock(path + ".lock");
      const std::optional<Nanos> used = ModifiedAt(Format("{}/{}", path, executor::kUsedMark));
      if (!lock.ok() || (used ? *used >= std::min(cutoff_, oldest_live_job_) : !IsOldAndIdle(path)))
        continue;
      RETURN_IF_ERROR(Remove(path, tally));
    }
    return tally;
  }

  // For things whose use leaves no mark.
  StatusOr<Tally> Unmarked(const std::string& folder, const std::string& keep = "") const {
    Tally tally;
    for (const std::string& path : EntriesOf(folder)) {
      if (path != keep && IsOldAndIdle(path)) RETURN_IF_ERROR(Remove(path, tally));
    }
    return tally;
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
    Strings paths;
    for (const std::string& name : ListFolder(folder).value_or(Strings())) {
      if (!name.ends_with(".lock")) paths.push_back(Format("{}/{}", folder, name));
    }
    return paths;
  }

  bool IsOldAndIdle(const std::string& path) const {
    return oldest_live_job_ == kNever && ModifiedAt(path).value_or(kNever) < cutoff_;
  }

  Status Remove(const std::string& path, Tally& tally) const {
    ++tally.count;
    tally.bytes += BytesIn(path);
    if (dry_run_) return OkStatus();
    // What a crash leaves of it must not pass for the whole.
    const std::string doomed = path.ends_with(".removed") ? path : path + ".removed";
    std::error_code error;
    fs::rename(path, doomed, error);
    return error ? ErrorFromErrno(error.value(), "Cannot remove " + path) : RemoveTree(doomed);
  }

  Nanos cutoff_;
  Nanos oldest_live_job_;
  bool dry_run_;
};

}  // namespace

StatusOr<Json> CollectGarbage(const StateFolder& state, store::Store& store,
                              const std::string& own_program, const Json& request) {
  const Json& days = JsonField(request, "olderThanDays");
  if (!days.is_number_integer() || days < 0 || days > kMostGarbageDays)
    return InvalidArgument("olderThanDays must be a whole number from 0 to {}.", kMostGarbageDays);
  const bool dry_run = JsonField(request, "dryRun") == true;
  ASSIGN_OR_RETURN(const Nanos oldest_live_job, CreationOfOldestLiveJob(store));
  const Collector collector(NowNanos() - days.get<int64_t>() * kDay, oldest_live_job, dry_run);

  Json removed = Json::object();
  const auto report = [&](const char* kind, const StatusOr<Tally>& tally) {
    if (tally.ok()) removed[kind] = {{"count", tally->count}, {"bytes", tally->bytes}};
    return tally.status();
  };
  // Files first: they make the room that the store's changes need.
  RETURN_IF_ERROR(report("environments", collector.Environments(state.Environments())));
  RETURN_IF_ERROR(report("images", collector.Unmarked(state.Images())));
  RETURN_IF_ERROR(report("programs", collector.Unmarked(state.Programs(), ParentOf(own_program))));
  RETURN_IF_ERROR(report("operations", collector.Operations(store)));
  // Without room for a second copy it stays as large as it is, and is filled again from within.
  const StatusOr<int64_t> compacted = dry_run ? 0 : store.Compact();
  if (!absl::IsResourceExhausted(compacted.status())) RETURN_IF_ERROR(compacted.status());
  return Json{{"removed", removed}, {"storeBytesFreed", compacted.value_or(0)}};
}

}  // namespace shunter::server
