#include "services/jobs/reconciler.h"

#include "services/jobs/stored_jobs.h"

namespace shunter::jobs {

Reconciler::Reconciler(Parts parts, int64_t last_held)
    : parts_(std::move(parts)),
      queue_(parts_.machine->Capacity(), [this](const std::string& id) { controller_.Add(id); }),
      controller_(
          {.scan = [this, last_held] { return Scan(last_held); },
           .load = [this](const std::string& id,
                          const Controller::Waker&) { return LiveJob::Load(&parts_, &queue_, id); },
           .max_threads = 8}) {}

StatusOr<Strings> Reconciler::Scan(int64_t last_held) {
  std::deque<std::string> waiting;
  Strings admitted;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    const store::Range all{.collection = std::string(kRuns), .from = last_held + 1};
    ASSIGN_OR_RETURN(const auto runs, snapshot.Entries(all));
    for (const auto& [name, position] : runs) {
      const StatusOr<JobRun> run = snapshot.Get<JobRun>(name);
      if (run.ok() && !run->job().empty() && run->attempt() == 0 && !run->has_verdict()) {
        waiting.push_back(BaseName(name));
        continue;
      }
      // The queue must know what it holds before any other job is admitted.
      ASSIGN_OR_RETURN(const JobRecord record, LoadJob(snapshot, name, *parts_.executor));
      Report(record, queue_);
      admitted.push_back(BaseName(name));
    }
    return OkStatus();
  }));
  queue_.Open(std::move(waiting));
  return admitted;
}

Status Reconciler::Submit(std::span<const JobRecord> records,
                          const std::function<Status(store::Transaction&)>& also) {
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    for (const JobRecord& record : records) {
      RETURN_IF_ERROR(PutJob(transaction, record));
      RETURN_IF_ERROR(parts_.on_storing(transaction, record.job));
    }
    return also ? also(transaction) : OkStatus();
  }));
  for (const JobRecord& record : records) {
    parts_.events->PublishStored(record.job);
    const std::string id = BaseName(record.run.name());
    if (spec::HasEnded(record.job.state())) queue_.CountEnd(record.job.state());
    // A job that has a verdict does not wait its turn.
    if (record.run.has_verdict()) {
      Report(record, queue_);
      controller_.Add(id);
    } else {
      queue_.Push(id);
    }
  }
  return OkStatus();
}

Status Reconciler::Cancel(const std::string& job_name, const std::optional<std::string>& member) {
  // Runs are known by the id alone, so this also checks the name's project and region.
  RETURN_IF_ERROR(parts_.store->Get<vertex::CustomJob>(job_name).status());
  const Status cancelled = controller_.Change(BaseName(job_name), [&](Controller::Resource& job) {
    return dynamic_cast<LiveJob&>(job).Cancel(member);
  });
  // Only a job that has ended has no run record.
  return UnlessNotFound(cancelled);
}

size_t Reconciler::LiveJobCount() const {
  size_t live = 0;
  for (const auto& [state, count] : queue_.CountByState())
    live += spec::HasEnded(state) ? 0 : count;
  return live;
}

}  // namespace shunter::jobs
