#include "services/jobs/reconciler.h"

#include "services/jobs/stored_jobs.h"

namespace shunter::jobs {
namespace {

// Among the controller's jobs, whose names are numbers.
constexpr const char* kQueueName = "queue";

class QueueTimer final : public Controller::Resource {
 public:
  explicit QueueTimer(JobQueue* queue) : queue_(queue) {}

  StatusOr<std::optional<Nanos>> Reconcile() override { return queue_->Tick(); }

 private:
  JobQueue* queue_;
};

}  // namespace

Reconciler::Reconciler(Parts parts, int64_t last_held)
    : parts_(std::move(parts)),
      queue_({.capacity = parts_.machine->Capacity(),
              .max_gpus_of_member = parts_.machine->MaxGpusOfMember(),
              .on_turn = [this](const std::string& id) { controller_.Add(id); },
              .on_tick = [this] { controller_.Add(kQueueName); },
              .spare_memory_mib = [this] { return parts_.machine->SpareMemoryMib(); },
              .now = parts_.now}),
      controller_({.scan = [this, last_held] { return Scan(last_held); },
                   .load = [this](const std::string& id, const auto&) { return Load(id); },
                   .max_threads = 8}) {}

Controller::Loaded Reconciler::Load(const std::string& id) {
  if (id == kQueueName) return std::make_unique<QueueTimer>(&queue_);
  return LiveJob::Load(&parts_, &queue_, id);
}

StatusOr<Strings> Reconciler::Scan(int64_t last_held) {
  Strings admitted;
  std::map<std::string, scheduler::Account> accounts;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(accounts, LoadAccounts(snapshot));
    ASSIGN_OR_RETURN(const Strings others, QueueByTickets(snapshot, last_held));
    for (const std::string& name : others) {
      // The queue must know what it holds before any other job is admitted.
      ASSIGN_OR_RETURN(const JobRecord record, LoadJob(snapshot, name, *parts_.executor));
      Report(record, parts_, queue_);
      if (record.job.state() != vertex::JOB_STATE_QUEUED) admitted.push_back(BaseName(name));
    }
    return OkStatus();
  }));
  queue_.Open(std::move(accounts));
  return admitted;
}

StatusOr<Strings> Reconciler::QueueByTickets(const store::Snapshot& snapshot, int64_t last_held) {
  const store::Range all{
      .collection = std::string(kRuns), .oldest_first = true, .from = last_held + 1};
  ASSIGN_OR_RETURN(const auto entries, snapshot.Entries(all));
  Strings others;
  JobRun run;
  auto entry = entries.begin();
  const auto take = [&](int64_t /*position*/) {
    auto job = run.name() == entry->name ? tickets_.Read(run) : std::nullopt;
    job ? queue_.Push(*std::move(job)) : others.push_back(entry->name);
    return ++entry != entries.end();
  };
  // It stops at a damaged record, which is dealt with when the rest are loaded one by one.
  snapshot.Scan(all, run, take).IgnoreError();
  for (; entry != entries.end(); ++entry) others.push_back(entry->name);
  return others;
}

Status Reconciler::Submit(std::span<const JobRecord> records,
                          const std::function<Status(store::Transaction&)>& also) {
  // Before the commit, for which other writers wait.
  std::vector<JobRun> runs;
  for (const JobRecord& record : records) AddTicket(record.job, runs.emplace_back(record.run));
  RETURN_IF_ERROR(parts_.store->Write([&](store::Transaction& transaction) {
    for (size_t i = 0; i < records.size(); ++i) {
      RETURN_IF_ERROR(transaction.Put(records[i].job));
      RETURN_IF_ERROR(transaction.Put(runs[i]));
      RETURN_IF_ERROR(parts_.on_storing(transaction, records[i].job));
    }
    return also ? also(transaction) : OkStatus();
  }));
  for (size_t i = 0; i < records.size(); ++i) {
    const JobRecord& record = records[i];
    parts_.events->PublishStored(record.job);
    const std::string id = BaseName(record.run.name());
    if (spec::HasEnded(record.job.state())) queue_.CountEnd(record.job.state());
    // A job that has a verdict does not wait its turn.
    if (std::optional<scheduler::Waiting> job = tickets_.Read(runs[i])) {
      queue_.Push(*std::move(job));
    } else {
      queue_.Update(id, record.job.state(), std::nullopt);
      controller_.Add(id);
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
