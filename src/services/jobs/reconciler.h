#pragma once

#include <span>
#include <string>

#include "services/jobs/live_job.h"
#include "services/jobs/queue_records.h"

namespace shunter::jobs {

// The one owner of the state of custom jobs: a controller of LiveJob, and their queue. Thread-safe.
class Reconciler {
 public:
  // It leaves the jobs up to the position `last_held` in the store alone, unless they are
  // cancelled.
  Reconciler(Parts parts, int64_t last_held);

  // Takes over the jobs that are live in the store.
  void Start() { controller_.ScanAndStart(); }
  Nanos StalledFor() const { return controller_.StalledFor(); }
  // For an attempt that may look different. It is quick.
  void Wake(const executor::AttemptId& attempt) { controller_.Wake(JobIdOfAttempt(attempt)); }

  // Stores new jobs, in one commit with what `also` writes, and queues those that have not ended.
  Status Submit(std::span<const JobRecord> records,
                const std::function<Status(store::Transaction&)>& also = nullptr);
  // Returns once the request is stored. OK for a job that has ended.
  // `member` is who asked for it, if a person did.
  Status Cancel(const std::string& job_name, const std::optional<std::string>& member = {});

  // The machines that take new jobs from now on, in place of this one. Jobs on others run on.
  void SetHosts(std::vector<scheduler::Host> hosts) { queue_.SetHosts(std::move(hosts)); }
  const JobQueue& Queue() const { return queue_; }
  size_t LiveJobCount() const;

 private:
  // Fills the queue, and returns the jobs that are past it.
  StatusOr<Strings> Scan(int64_t last_held);
  // Returns the names of the run records whose jobs it could not queue by their tickets.
  StatusOr<Strings> QueueByTickets(const store::Snapshot& snapshot, int64_t last_held);
  Controller::Loaded Load(const std::string& id);

  const Parts parts_;
  const TicketReader tickets_{parts_.machine};
  JobQueue queue_;
  Controller controller_;
};

}  // namespace shunter::jobs
