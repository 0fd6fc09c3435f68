#include "services/tracking/experiments/tracker.h"

#include "api/spec/owners.h"
#include "api/store/list.h"
#include "api/store/owners.h"
#include "services/tracking/experiments/records.h"
#include "services/tracking/experiments/uploader.h"

namespace shunter::experiments {
namespace {

// Event files are written by other machines too, so they are polled.
constexpr Nanos kPollInterval = kSecond;

StatusOr<Strings> TrackedJobs(store::Store& store, int64_t last_held) {
  Strings names;
  RETURN_IF_ERROR(store::FindLive<TrackedJob>(
      store, {.collection = std::string(kTrackedJobs), .from = last_held + 1},
      [](const auto&) { return true; }, names));
  return names;
}

class LiveJob final : public Controller::Resource {
 public:
  LiveJob(const Tracker::Parts* parts, const Controller* controller, std::string name,
          const Controller::Waker& wake)
      : parts_(parts),
        controller_(controller),
        name_(std::move(name)),
        // The record's name ends in the job's id.
        on_job_(parts->events->OnJob(name_, [wake](const auto&) { wake(); })) {}

  StatusOr<std::optional<Nanos>> Reconcile() override {
    const StatusOr<TrackedJob> tracked = parts_->store->Get<TrackedJob>(name_);
    if (absl::IsNotFound(tracked.status())) return std::nullopt;
    RETURN_IF_ERROR(tracked.status());
    // The job is read first: if it has ended, the files that are read after that are whole.
    const StatusOr<vertex::CustomJob> job = parts_->store->Get<vertex::CustomJob>(tracked->job());
    if (!absl::IsNotFound(job.status())) RETURN_IF_ERROR(job.status());
    const vertex::JobState state = job.ok() ? job->state() : vertex::JOB_STATE_CANCELLED;
    if (state == vertex::JOB_STATE_QUEUED) return kNever;

    if (job.ok()) owner_ = spec::OwnerOf(*job);
    const store::ActingFor acting(owner_);
    const Nanos start = NowNanos();
    ASSIGN_OR_RETURN(const bool more, Upload(*tracked));
    if (more) return 0;
    if (!spec::HasEnded(state)) {
      // Polling takes a tenth of a core at most, however many jobs and slow folders there are.
      const Nanos share = 10 * static_cast<Nanos>(controller_->Count()) * (NowNanos() - start);
      return std::clamp(share, kPollInterval, kMinute);
    }
    RETURN_IF_ERROR(parts_->store->Write([&](store::Transaction& transaction) {
      ASSIGN_OR_RETURN(const auto latest, transaction.Get<TrackedJob>(name_));
      return EndTracking(transaction, latest, state);
    }));
    return std::nullopt;
  }

 private:
  // Says whether more is waiting.
  StatusOr<bool> Upload(const TrackedJob& tracked) const {
    if (tracked.board_experiment().empty()) return false;
    const std::string folder = parts_->paths->FolderOfUri(tracked.log_uri());
    // A member's job could link to the event files in a bucket that it may not read.
    const std::string fence =
        owner_.empty() ? "" : parts_->paths->BucketFolderOf(tracked.log_uri());
    StatusOr<bool> more = UploadSome(*parts_->store, parts_->blobs, folder, fence, tracked);
    // The Tensorboard may have been deleted.
    if (absl::IsNotFound(more.status())) return false;
    return more;
  }

  const Tracker::Parts* parts_;
  const Controller* controller_;
  std::string name_;
  // The job's, which may be deleted before its last events are read.
  std::string owner_;
  jobs::JobEvents::Subscription on_job_;
};

}  // namespace

Tracker::Tracker(Parts parts, int64_t last_held)
    : parts_(parts),
      controller_({.scan = [this, last_held] { return TrackedJobs(*parts_.store, last_held); },
                   .load =
                       [this](const std::string& name, const Controller::Waker& wake) {
                         return std::make_unique<LiveJob>(&parts_, &controller_, name, wake);
                       }}),
      on_new_job_(parts_.events->OnAnyJob([this](const jobs::JobEvent& event) {
        if (event.kind != jobs::JobEvent::Kind::kStored) return;
        if (const std::string name = TrackedNameOf(*event.job); !name.empty())
          controller_.Add(name);
      })) {}

}  // namespace shunter::experiments
