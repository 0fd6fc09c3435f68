#include "experiments/tracker.h"

#include "experiments/records.h"
#include "experiments/uploader.h"

namespace shunter::experiments {
namespace {

// Event files are written by other machines too, so they are polled.
constexpr Nanos kTimeBetweenLooks = kSecond;
constexpr Nanos kTimeAfterError = 10 * kSecond;

}  // namespace

void Tracker::Start() {
  thread_.Start([this] { return RunOnce(); }, kTimeAfterError);
}

void Tracker::Notice(const vertex::CustomJob& job) {
  if (!TrackedNameOf(job).empty()) wake_.Notify();
}

StatusOr<Nanos> Tracker::RunOnce() {
  std::vector<TrackedJob> all;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(all, snapshot.All<TrackedJob>(std::string(kTrackedJobs)));
    return OkStatus();
  }));
  auto earlier = std::exchange(subscriptions_, {});
  const Nanos start = NowNanos();
  bool more = false;
  Status status;
  for (const TrackedJob& tracked : all) {
    Watcher::Subscription& kept = subscriptions_[tracked.job()] = earlier[tracked.job()];
    if (!kept) {
      kept = parts_.watcher->OnTouch(parts_.planner->LogFolderOf(tracked.job()),
                                     [this] { wake_.Notify(); });
    }
    const StatusOr<bool> followed = Follow(tracked);
    status.Update(followed.status());
    more = more || followed.value_or(false);
  }
  if (more) return start;
  RETURN_IF_ERROR(status);
  // So that many jobs, or slow folders, take a tenth of a core at most.
  return all.empty() ? kNever : NowNanos() + std::max(kTimeBetweenLooks, 10 * (NowNanos() - start));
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
