#include "jobs/gang_planner.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/file.h"
#include "executor/programs.h"
#include "jobs/lifecycle.h"
#include "jobs/reduction.h"
#include "jobs/vertex_variables.h"
#include "logs/job_logs.h"
#include "proxy/client_setup.h"
#include "proxy/shell.h"

namespace shunter::jobs {
namespace {

constexpr const char* kVisibleGpus = "CUDA_VISIBLE_DEVICES";

// In an image such a command changes only the image. Here it would change the user's Python.
bool RunsPipInstall(const Strings& command) {
  const std::string line = Join(command, " ");
  return MatchesWildcard(line, "*pip *install *") || MatchesWildcard(line, "*pip3*install *");
}

executor::PythonSetup PythonOf(const vertex::WorkerPoolSpec& pool, const Strings& command) {
  executor::PythonSetup python{.disposable = pool.has_container_spec() && RunsPipInstall(command)};
  for (std::string_view uri : pool.python_package_spec().package_uris()) {
    ConsumePrefix(uri, "gs://");
    python.packages.push_back(Format("/gcs/{}", uri));
  }
  return python;
}

// On Vertex a replica numbers its own GPUs from 0, so that is what a user's choice refers to.
std::string ChosenGpus(const Strings& own, const std::string& choice) {
  Strings chosen;
  for (const std::string& word : Split(choice, ',')) {
    const int64_t index = ParseInt(Trim(word)).value_or(-1);
    if (index < 0 || index >= std::ssize(own)) break;
    chosen.push_back(own[index]);
  }
  return Join(chosen, ",");
}

std::vector<Strings> GpusByRank(const vertex::CustomJob& job, const JobRun& run) {
  std::vector<int> wanted;
  for (const Member& member : RosterOf(job.job_spec())) {
    wanted.push_back(spec::GpusOf(job.job_spec().worker_pool_specs(member.pool).machine_spec()));
  }
  return scheduler::DealGpus({run.gpus().begin(), run.gpus().end()}, wanted);
}

void Overlay(const StringMap& top, StringMap& bottom) {
  for (const auto& [name, value] : top) bottom[name] = value;
}

}  // namespace

std::string MetricFileIn(const std::string& folder, const Member& member) {
  return Format("{}/{}.metrics", folder, member.Name());
}

StatusOr<executor::Gang> GangPlanner::Plan(const vertex::CustomJob& job, const JobRun& run) const {
  executor::Gang gang{.log_folder = LogFolderOf(job.name()),
                      .rescue_folder = RescueFolderOf(job.name())};
  gang.mounts = mounts_;
  ASSIGN_OR_RETURN(const StringMap shared, PlanClients(job, run, gang));
  const std::vector<Member> roster = RosterOf(job.job_spec());
  const std::vector<Strings> gpus = GpusByRank(job, run);
  std::vector<StringMap> variables = VertexVariables(job, run);

  for (size_t rank = 0; rank < roster.size(); ++rank) {
    const vertex::WorkerPoolSpec& pool = job.job_spec().worker_pool_specs(roster[rank].pool);
    StringMap& own = variables[rank];
    for (const vertex::EnvVar& variable : spec::EnvOf(pool))
      own[variable.name()] = ExpandReferences(variable.value(), own);
    // After the job's own variables: a file anywhere else would never be read.
    if (!run.trial_id().empty())
      own["CLOUD_ML_HP_METRIC_FILE"] = MetricFileIn(MetricsFolderOf(job.name()), roster[rank]);

    ASSIGN_OR_RETURN(Software software, machine_->SoftwareFor(pool));
    executor::Replica replica{.name = roster[rank].Name(),
                              .hostname = HostnameOf(job, roster[rank]),
                              .command = std::move(software.command),
                              .environment = shared,
                              .working_folder = Lookup(own, spec::kWorkingFolderVariable),
                              .restart_limit = RestartsInPlace(job.job_spec().scheduling())};
    for (std::string& word : replica.command) word = ExpandReferences(word, own);
    replica.python = PythonOf(pool, replica.command);

    if (replica.working_folder.empty()) replica.working_folder = software.working_folder;
    if (const std::string& environment_folder = software.environment; !environment_folder.empty()) {
      replica.environment["PATH"] = Format("{}/bin:{}", environment_folder, Lookup(shared, "PATH"));
      replica.environment["VIRTUAL_ENV"] = environment_folder;
    }
    if (machine_->HasGpus()) {
      own[kVisibleGpus] = own.contains(kVisibleGpus) ? ChosenGpus(gpus[rank], own[kVisibleGpus])
                                                     : Join(gpus[rank], ",");
    }
    Overlay(own, replica.environment);
    gang.replicas.push_back(std::move(replica));
  }
  if (roster.size() > 1 || !ReducersOf(job.job_spec()).empty()) {
    ASSIGN_OR_RETURN(const std::string folder, executor::UnpackReductionFiles(state_.Programs()));
    // Not the attempt's token itself, which a reducer has no use for.
    const std::string attempt = AttemptIdOf(JobName(job.name()).id, run.attempt());
    AddReduction(job, folder, Sha256("reduce." + tokens_->ForAttempt(attempt)), gang);
  }
  gang.host_network =
      machine_->UsesHostNetwork() || Lookup(variables.front(), spec::kNetworkVariable) == "host";
  return gang;
}

StatusOr<StringMap> GangPlanner::PlanClients(const vertex::CustomJob& job, const JobRun& run,
                                             executor::Gang& gang) const {
  const JobName name(job.name());
  StringMap variables(run.host_environment().begin(), run.host_environment().end());
  proxy::ClientSetup setup{.address = executor::RelayAddress(),
                           .token = tokens_->ForAttempt(AttemptIdOf(name.id, run.attempt())),
                           .region = name.region,
                           .files_folder = executor::FilesFolder(),
                           .gcloud_folder = executor::FilesFolder() + "/gcloud",
                           .trust_bundle = Lookup(variables, proxy::kTrustBundleVariable),
                           .upstream_proxy = Lookup(variables, proxy::kUpstreamProxyVariable),
                           .direct_hosts = Split(Lookup(variables, "no_proxy"), ',')};
  ASSIGN_OR_RETURN(setup.project, projects_->IdOf(name.project_number));
  // gRPC would send even its plain-text channels between replicas to the proxy.
  for (const Member& member : RosterOf(job.job_spec()))
    setup.direct_hosts.push_back(HostnameOf(job, member));

  gang.upstream_proxy = setup.upstream_proxy;
  gang.files = proxy::ClientFiles(setup);
  for (const auto& [path, content] : proxy::GcloudFiles(setup))
    gang.files["gcloud/" + path] = content;
  Overlay(proxy::ClientVariables(setup), variables);
  // Output goes to a pipe, where Python would otherwise hold it back for minutes.
  variables["PYTHONUNBUFFERED"] = "1";
  return variables;
}

std::string GangPlanner::LogFolderOf(const std::string& job_name) const {
  const JobName name(job_name);
  return logs::JobFolder(state_.Logs(), name.project_number, name.id);
}

std::string GangPlanner::MetricsFolderOf(const std::string& job_name) const {
  return Format("{}/{}", state_.Metrics(), JobName(job_name).id);
}

std::string GangPlanner::FolderOfUri(std::string_view uri) const {
  ConsumePrefix(uri, "gs://");
  // Made absolute first, so that no `..` leads out of the buckets.
  return state_.Buckets() + AbsolutePath(Format("/{}", uri));
}

std::string GangPlanner::RescueFolderOf(const std::string& job_name) const {
  return Format("{}/{}", state_.Rescued(), JobName(job_name).id);
}

}  // namespace shunter::jobs
