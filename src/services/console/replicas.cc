#include "services/console/replicas.h"

#include "node/attempt_folder.h"
#include "node/gang.h"
#include "node/supervisor/log_file.h"
#include "node/supervisor/replica_status.h"
#include "services/jobs/roster.h"

namespace shunter::console {
namespace {

using supervisor::ReplicaStatus;

// Of the later ones, only those that failed are shown.
constexpr size_t kMaxReplicas = 256;

struct ShownReplica {
  std::string name;
  const vertex::WorkerPoolSpec* pool = nullptr;
  // It is pending once the attempt's folder has gone.
  ReplicaStatus status;

  bool HasEnded() const { return status.phase == ReplicaStatus::Phase::kEnded; }
  bool HasFailed() const { return HasEnded() && !status.exit.Succeeded() && !status.stopped; }
};

// The latest that has left a file, since the job's own record of it goes when the job ends.
std::string LastAttemptOf(const std::string& id, const std::string& folder) {
  int64_t last = 1;
  for (const std::string& name : ListFolder(folder).value_or(Strings())) {
    const std::string_view attempt = Cut(name, ".").first;
    last = std::max(last, ParseInt(attempt.substr(attempt.rfind('-') + 1)).value_or(0));
  }
  return jobs::AttemptIdOf(id, static_cast<int>(last));
}

// The first whose failure stops the others. A job goes on without a reducer that was struck down,
// and after its primary has succeeded.
const ShownReplica* FirstFailure(const std::vector<ShownReplica>& replicas) {
  const ShownReplica* first = nullptr;
  for (const ShownReplica& replica : replicas) {
    const ReplicaStatus& status = replica.status;
    if (&replica == replicas.data() && replica.HasEnded() && !replica.HasFailed()) return nullptr;
    if (!replica.HasFailed() || (spec::IsReducerPool(*replica.pool) && status.exit.WasStruckDown()))
      continue;
    if (first == nullptr || status.end_time < first->status.end_time) first = &replica;
  }
  return first;
}

std::string_view StateOf(const ShownJob& job, const ShownReplica& replica, bool is_stopping) {
  // Only the error's first words are the service's. The rest may quote any name.
  if (job.error().message().starts_with(Format("The replica {} ", replica.name))) return "FAILED";
  if (spec::HasEnded(job.state())) return "ENDED";
  if (replica.HasEnded()) return replica.HasFailed() ? "FAILED" : "ENDED";
  if (replica.status.phase == ReplicaStatus::Phase::kPending) return "PENDING";
  return is_stopping || job.state() == vertex::JOB_STATE_CANCELLING ? "STOPPING" : "RUNNING";
}

int64_t CountRestarts(const ShownReplica& replica, const std::string& log) {
  const std::string records = ReadFile(supervisor::RestartsFileOf(log), 1U << 16U).value_or("");
  return std::max<int64_t>(replica.status.restarts, std::ranges::count(records, '\n'));
}

Json SampleOf(const supervisor::Usage& usage) {
  return {{"cores", static_cast<double>(usage.cpu) / 1000},
          {"memory", usage.memory_bytes},
          {"gpuPercent", usage.gpu_percent},
          {"gpuMemory", usage.gpu_memory_bytes},
          {"gpuSize", usage.gpu_size_bytes}};
}

Json RowOf(const ShownReplica& replica, const std::string& log, UsageCache& usage) {
  const UsageHistory history = usage.Read(supervisor::UsageFileOf(log));
  Json row = {{"name", replica.name},
              {"machine", replica.pool->machine_spec().machine_type()},
              {"reducer", spec::IsReducerPool(*replica.pool)},
              {"restarts", CountRestarts(replica, log)},
              {"latest", SampleOf(history.Latest())},
              {"usage", Json::array()}};
  for (const supervisor::Usage& peak : history.Peaks()) row["usage"].push_back(SampleOf(peak));
  return row;
}

}  // namespace

void AddReplicas(const Parts& parts, UsageCache& usage, const ShownJob& job, Json& page) {
  const vertex::CustomJobSpec& spec = job.job_spec();
  std::vector<jobs::Member> members = jobs::RosterOf(spec);
  std::ranges::copy(jobs::ReducersOf(spec), std::back_inserter(members));
  page["replicas"] = page["replicaNames"] = Json::array();
  page["stopping"] = "";
  for (const jobs::Member& member : members) page["replicaNames"].push_back(member.Name());
  if (spec::HasTrials(job.name())) return;

  const std::string folder = parts.paths->LogFolderOf(job.name());
  const std::string attempt = LastAttemptOf(BaseName(job.name()), folder);
  const node::AttemptFolder live(Format("{}/{}", parts.state->Attempts(), attempt));
  std::vector<ShownReplica> replicas;
  replicas.reserve(members.size());
  for (const jobs::Member& member : members) {
    replicas.push_back(
        {.name = member.Name(),
         .pool = &spec.worker_pool_specs(member.pool),
         .status = supervisor::ReadStatus(live.StatusOf(member.Name())).value_or(ReplicaStatus())});
  }
  const ShownReplica* failed = FirstFailure(replicas);
  for (size_t rank = 0; const ShownReplica& replica : replicas) {
    const std::string_view state = StateOf(job, replica, failed != nullptr);
    if (state == "STOPPING" && failed != nullptr) {
      page["stopping"] = Format("{} {}. The other replicas are being stopped.", failed->name,
                                failed->status.exit.Describe());
    }
    if (rank++ >= kMaxReplicas && state != "FAILED") continue;
    const std::string log = JoinPath(folder, node::LogFileName(attempt, replica.name));
    page["replicas"].emplace_back(RowOf(replica, log, usage))["state"] = state;
  }
}

}  // namespace shunter::console
