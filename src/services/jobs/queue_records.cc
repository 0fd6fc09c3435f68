#include "services/jobs/queue_records.h"

#include <cmath>

#include "api/resource/fields.h"
#include "api/spec/accelerator_presets.h"
#include "api/spec/any_job.h"
#include "api/spec/priority.h"
#include "base/file.h"

namespace shunter::jobs {
namespace {

constexpr std::string_view kAccounts = "queueAccounts";

void CopyForTicket(const vertex::WorkerPoolSpec& pool, vertex::WorkerPoolSpec& copy) {
  copy.set_replica_count(pool.replica_count());
  *copy.mutable_machine_spec() = pool.machine_spec();
  if (spec::IsReducerPool(pool)) copy.mutable_container_spec()->set_image_uri(spec::ImageOf(pool));
  if (const std::string card = spec::VariableOf(pool, spec::kOwnGpuVariable); !card.empty())
    spec::SetVariable(copy, spec::kOwnGpuVariable, card);
}

}  // namespace

void AddTicket(const vertex::CustomJob& job, JobRun& run) {
  vertex::CustomJob ticket;
  for (const std::string_view name :
       {spec::kSubmitterLabel, spec::kPriorityLabel, spec::kAnyMachineLabel}) {
    if (const auto label = job.labels().find(std::string(name)); label != job.labels().end())
      (*ticket.mutable_labels())[label->first] = label->second;
  }
  vertex::CustomJobSpec& spec = *ticket.mutable_job_spec();
  *spec.mutable_scheduling() = job.job_spec().scheduling();
  spec.set_persistent_resource_id(job.job_spec().persistent_resource_id());
  for (const vertex::WorkerPoolSpec& pool : job.job_spec().worker_pool_specs())
    CopyForTicket(pool, *spec.add_worker_pool_specs());
  run.set_ticket(ticket.SerializeAsString());
  run.set_create_nanos(resource::FromTimestamp(job.create_time()));
}

scheduler::Waiting WaitingOf(const JobRecord& record, const Machine& machine) {
  return {.id = BaseName(record.run.name()),
          .request = std::make_shared<scheduler::Request>(machine.RequestOf(record.job)),
          .since = resource::FromTimestamp(record.job.create_time()),
          .deadline = WaitDeadlineOf(record)};
}

std::optional<scheduler::Running> RoomOf(const JobRecord& record, const Machine& machine,
                                         Nanos now) {
  const JobRun& run = record.run;
  if (IsOutOfRoom(run) || spec::HasEnded(record.job.state())) return std::nullopt;
  auto request = std::make_shared<scheduler::Request>(machine.RequestOf(record.job));
  // The timeout counts from the start, which may be yet to come.
  const Nanos end = record.job.has_start_time()
                        ? scheduler::EndOf(DeadlineOf(record.job, run), machine.StopGrace())
                        : scheduler::EndOf(now, request->length);
  const Nanos since = run.admit_nanos() != 0 ? run.admit_nanos()
                                             : resource::FromTimestamp(record.job.update_time());
  const bool is_leaving = run.gives_way() && request->is_spot;
  return scheduler::Running{.request = std::move(request),
                            .gpus = {run.gpus().begin(), run.gpus().end()},
                            .since = since,
                            .end = end,
                            .is_leaving = is_leaving};
}

std::optional<scheduler::Waiting> TicketReader::Read(const JobRun& run) const {
  if (run.job().empty() || run.ticket().empty() || !IsOutOfRoom(run) || run.has_verdict())
    return std::nullopt;
  Ticket ticket = known_.Find(run.ticket()).value_or(Ticket());
  if (!ticket.request) {
    vertex::CustomJob job;
    if (!job.ParseFromString(run.ticket())) return std::nullopt;
    ticket = {.request = std::make_shared<scheduler::Request>(machine_->RequestOf(job)),
              .max_wait = MaxWaitOf(job)};
    known_.Put(run.ticket(), ticket);
  }
  return scheduler::Waiting{.id = BaseName(run.name()),
                            .request = ticket.request,
                            .since = run.create_nanos(),
                            .deadline = run.attempt() == 0
                                            ? scheduler::EndOf(run.create_nanos(), ticket.max_wait)
                                            : kNever};
}

Status PutAccount(store::Transaction& transaction, const std::string& member,
                  const scheduler::Account& account) {
  QueueAccount record;
  record.set_name(Format("{}/of-{}", kAccounts, member));
  record.set_member(member);
  record.set_usage(account.usage);
  record.set_as_of_nanos(account.as_of);
  record.set_served_nanos(account.served);
  return transaction.Put(record);
}

StatusOr<std::map<std::string, scheduler::Account>> LoadAccounts(const store::Snapshot& snapshot) {
  ASSIGN_OR_RETURN(const auto entries, snapshot.Entries({.collection = std::string(kAccounts)}));
  std::map<std::string, scheduler::Account> accounts;
  for (const auto& entry : entries) {
    const StatusOr<QueueAccount> record = snapshot.Get<QueueAccount>(entry.name);
    if (!record.ok() || !std::isfinite(record->usage())) continue;
    accounts[record->member()] = {
        .usage = record->usage(), .as_of = record->as_of_nanos(), .served = record->served_nanos()};
  }
  return accounts;
}

}  // namespace shunter::jobs
