#pragma once

#include <map>
#include <memory>
#include <string>

#include "api/store/store.h"
#include "base/recent_cache.h"
#include "services/jobs/lifecycle.h"
#include "services/jobs/machine.h"
#include "services/scheduler/state.h"

// What the queue keeps in the store, and how it reads jobs.
namespace shunter::jobs {

// Copies into a new job's run record all that its place in the queue depends on.
void AddTicket(const vertex::CustomJob& job, JobRun& run);

// A job that is stored as queued.
scheduler::Waiting WaitingOf(const JobRecord& record, const Machine& machine);
// Nothing unless the job holds room.
std::optional<scheduler::Running> RoomOf(const JobRecord& record, const Machine& machine,
                                         Nanos now);

// Reads waiting jobs from their run records alone. Those that are alike share a request.
// Thread-safe.
class TicketReader {
 public:
  explicit TicketReader(const Machine* machine) : machine_(machine) {}

  // Nothing if the job does not wait, or has no ticket.
  std::optional<scheduler::Waiting> Read(const JobRun& run) const;

 private:
  struct Ticket {
    std::shared_ptr<const scheduler::Request> request;
    Nanos max_wait = kNever;
  };

  const Machine* machine_;
  mutable RecentCache<Ticket> known_{/*budget=*/256};
};

Status PutAccount(store::Transaction& transaction, const std::string& member,
                  const scheduler::Account& account);
// One that is damaged is left out, which only forgets its member's past.
StatusOr<std::map<std::string, scheduler::Account>> LoadAccounts(const store::Snapshot& snapshot);

}  // namespace shunter::jobs
