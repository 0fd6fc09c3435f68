#include "api/spec/experiment_shape.h"
#include "node/attempt_folder.h"
#include "node/gang.h"
#include "node/supervisor/replica_status.h"
#include "node/supervisor/usage_file.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"
#include "services/jobs/roster.h"
#include "services/logs/file_reader.h"
#include "services/logs/job_logs.h"
#include "services/logs/record_content.h"
#include "services/tracking/experiments/records.h"

namespace shunter::console {
namespace {

using supervisor::ReplicaStatus;

constexpr size_t kLongestTimeline = 40;
constexpr size_t kMaxReplicas = 256;
constexpr int64_t kUsageSamples = 60;

// The end of what the service said of the job.
Json TimelineOf(const std::string& folder) {
  const std::string path = Format("{}/{}.log", folder, logs::kServiceTask);
  logs::FileReader reader(path, logs::Direction::kBackward,
                          logs::OffsetOfTime(path, kNever).value_or(0));
  Json events = Json::array();
  while (events.size() < kLongestTimeline) {
    const auto record = reader.Next().value_or(std::nullopt);
    if (!record) break;
    events.insert(
        events.begin(),
        Json{{"time", record->time / kMillisecond},
             {"severity", google::logging::type::LogSeverity_Name(logs::SeverityOf(*record))},
             {"text", record->text}});
  }
  return events;
}

// The latest that has left a file, since the job's own record of it goes when the job ends.
std::string LastAttemptOf(const std::string& id, const std::string& folder) {
  int64_t last = 1;
  for (const std::string& name : ListFolder(folder).value_or(Strings())) {
    const std::string_view attempt = Cut(name, ".").first;
    last = std::max(last, ParseInt(attempt.substr(attempt.rfind('-') + 1)).value_or(0));
  }
  return jobs::AttemptIdOf(id, static_cast<int>(last));
}

void AddState(const ShownJob& job, const std::string& name, const ReplicaStatus& status,
              Json& replica) {
  std::string state = "PENDING";
  if (Contains(job.error().message(), Format("The replica {} ", name))) {
    state = "FAILED";
  } else if (spec::HasEnded(job.state())) {
    state = "ENDED";
  } else if (status.phase == ReplicaStatus::Phase::kRunning) {
    state = "RUNNING";
  } else if (status.phase == ReplicaStatus::Phase::kEnded) {
    state = status.exit.Succeeded() || status.stopped ? "ENDED" : "FAILED";
  }
  replica["state"] = state;
  replica["restarts"] = status.restarts;
}

std::vector<jobs::Member> MembersOf(const vertex::CustomJobSpec& spec) {
  std::vector<jobs::Member> members = jobs::RosterOf(spec);
  std::ranges::copy(jobs::ReducersOf(spec), std::back_inserter(members));
  return members;
}

Json ReplicasOf(const Parts& parts, const ShownJob& job, const std::string& folder) {
  const std::string attempt = LastAttemptOf(BaseName(job.name()), folder);
  const node::AttemptFolder live(Format("{}/{}", parts.state->Attempts(), attempt));
  const std::vector<jobs::Member> members = MembersOf(job.job_spec());
  Json replicas = Json::array();
  for (size_t rank = 0; rank < members.size(); ++rank) {
    const std::string name = members[rank].Name();
    const vertex::WorkerPoolSpec& pool = job.job_spec().worker_pool_specs(members[rank].pool);
    Json replica = {{"name", name},
                    {"machine", pool.machine_spec().machine_type()},
                    {"reducer", spec::IsReducerPool(pool)},
                    {"usage", Json::array()}};
    AddState(job, name, supervisor::ReadStatus(live.StatusOf(name)).value_or(ReplicaStatus()),
             replica);
    if (rank >= kMaxReplicas && replica["state"] != "FAILED") continue;
    const std::string log = Format("{}/{}", folder, node::LogFileName(attempt, name));
    for (const supervisor::Usage& usage :
         supervisor::ReadUsage(supervisor::UsageFileOf(log), kUsageSamples)) {
      replica["usage"].push_back({{"time", usage.time / kMillisecond},
                                  {"cores", static_cast<double>(usage.cpu) / 1000},
                                  {"memory", usage.memory_bytes},
                                  {"gpuPercent", usage.gpu_percent},
                                  {"gpuMemory", usage.gpu_memory_bytes},
                                  {"gpuSize", usage.gpu_size_bytes}});
    }
    replicas.push_back(std::move(replica));
  }
  return replicas;
}

}  // namespace

StatusOr<Json> DescribeJob(const Parts& parts, const StringMap& query) {
  ASSIGN_OR_RETURN(const ShownJob job, FindJob(parts, Lookup(query, "job")));
  const vertex::CustomJobSpec& spec = job.job_spec();
  const std::string folder = parts.paths->LogFolderOf(job.name());
  const bool has_replicas = KindOf(job) == "custom" || KindOf(job) == "trial";
  Json page = SummaryOf(parts, job);
  page["timeline"] = TimelineOf(folder);
  page["replicas"] = has_replicas ? ReplicasOf(parts, job, folder) : Json::array();
  page["replicaNames"] = Json::array();
  for (const jobs::Member& member : MembersOf(spec)) page["replicaNames"].push_back(member.Name());
  page["folders"] = spec::OutputFoldersOf(spec);
  page["search"] = spec::SearchIdOf(job);
  page["experiment"] = experiments::ExperimentOf(job);
  page["image"] = spec.worker_pool_specs().empty() ? "" : spec::ImageOf(spec.worker_pool_specs(0));
  page["command"] = spec.worker_pool_specs().empty()
                        ? ""
                        : ShellCommand(spec::CommandOf(spec.worker_pool_specs(0)));
  return page;
}

}  // namespace shunter::console
