#include "experiments/tracker.h"

#include "experiments/records.h"
#include "experiments/uploader.h"
#include "store/entries.h"

namespace shunter::experiments {
namespace {

// Event files are written by other machines too, so they are polled.
constexpr Nanos kTimeBetweenLooks = kSecond;

}  // namespace

void Tracker::Start(int64_t last_held) {
  last_held_ = last_held;
  thread_.Start([this] { return RunOnce(); }, kPauseAfterError);
}

void Tracker::Notice(const vertex::CustomJob& job) {
  if (!TrackedNameOf(job).empty()) wake_.Notify();
}

StatusOr<Nanos> Tracker::RunOnce() {
  std::vector<store::Entry> all;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(all, store::EntriesIn(snapshot, {.collection = std::string(kTrackedJobs),
                                                      .from = last_held_ + 1}));
    return OkStatus();
  }));
  auto earlier = std::exchange(subscriptions_, {});
  const Nanos start = NowNanos();
  bool more = false;
  for (const store::Entry& entry : all) {
    Watcher::Subscription& kept = subscriptions_[entry.name] = earlier[entry.name];
    if (!failures_.IsPaused(entry.name)) more = WatchAndFollow(entry.name, kept) || more;
    thread_.NoteProgress();
  }
  if (more) return start;
  // So that many jobs, or slow folders, take a tenth of a core at most.
  return all.empty() ? kNever : NowNanos() + std::max(kTimeBetweenLooks, 10 * (NowNanos() - start));
}

bool Tracker::WatchAndFollow(const std::string& name, Watcher::Subscription& subscription) {
  bool more = false;
  const Status followed = CatchExceptions([&] {
    ASSIGN_OR_RETURN(const auto tracked, parts_.store->Get<TrackedJob>(name));
    if (!subscription) {
      subscription = parts_.watcher->OnTouch(parts_.planner->LogFolderOf(tracked.job()),
                                             [this] { wake_.Notify(); });
    }
    ASSIGN_OR_RETURN(more, Follow(tracked));
    return OkStatus();
  });
  failures_.Note(name, followed);
  if (followed.ok()) failures_.Forget(name);
  return more;
}

StatusOr<bool> Tracker::Follow(const TrackedJob& tracked) const {
  // The job first: if it has ended, the files that are read after that are whole.
  const StatusOr<vertex::CustomJob> job = parts_.store->Get<vertex::CustomJob>(tracked.job());
  if (!absl::IsNotFound(job.status())) RETURN_IF_ERROR(job.status());
  const vertex::JobState state = job.ok() ? job->state() : vertex::JOB_STATE_CANCELLED;
  if (state == vertex::JOB_STATE_QUEUED) return false;
  if (!tracked.board_experiment().empty()) {
    const StatusOr<bool> more = UploadSome(*parts_.store, parts_.blobs,
                                           parts_.planner->FolderOfUri(tracked.log_uri()), tracked);
    if (!absl::IsNotFound(more.status()) && more.value_or(true)) return more;
  }
  if (!spec::HasEnded(state)) return false;
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(const auto latest, transaction.Get<TrackedJob>(tracked.name()));
    return EndTracking(transaction, latest, state);
  }));
  return false;
}

}  // namespace shunter::experiments
