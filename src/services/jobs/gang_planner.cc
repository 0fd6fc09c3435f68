#include "services/jobs/gang_planner.h"

#include <algorithm>

#include "api/auth/gcloud_setup.h"
#include "api/auth/shell.h"
#include "api/spec/attached_job.h"
#include "api/spec/output_folders.h"
#include "api/spec/owners.h"
#include "api/spec/passed_variables.h"
#include "api/spec/process_group.h"
#include "base/crypto.h"
#include "base/file.h"
#include "node/gpus/gpu_variables.h"
#include "node/programs.h"
#include "node/replica_files.h"
#include "node/supervisor/metric_history.h"
#include "node/trust/trust_library.h"
#include "services/jobs/lifecycle.h"
#include "services/jobs/reduction.h"
#include "services/jobs/task_command.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::jobs {
namespace {

constexpr const char* kThreads = "OMP_NUM_THREADS";
// To start in and to stop in, so that an engine's limit comes after the job's own timeout.
constexpr Nanos kTimeAroundJob = 10 * kMinute;

// In an image such a command changes only the image. Here it would change the user's Python.
bool RunsPipInstall(const Strings& command) {
  const std::string line = Join(command, " ");
  return MatchesWildcard(line, "*pip *install *") || MatchesWildcard(line, "*pip3*install *");
}

node::PythonSetup PythonOf(const vertex::WorkerPoolSpec& pool, const node::Replica& replica) {
  node::PythonSetup python{.disposable = replica.image.empty() && pool.has_container_spec() &&
                                         RunsPipInstall(replica.command)};
  for (std::string_view uri : pool.python_package_spec().package_uris()) {
    ConsumePrefix(uri, "gs://");
    python.packages.push_back(Format("/gcs/{}", uri));
  }
  return python;
}

// A container is shown only its own GPUs. Any other replica is told which are its own.
void GiveGpus(const Machine& machine, const Strings& gpus, node::Replica& replica,
              StringMap& variables) {
  if (machine.IsRay()) {
    // The queue names a GPU as MACHINE/INDEX. Ray picks that many there, and tells CUDA of them.
    if (!gpus.empty()) replica.machine = Cut(gpus.front(), "/").first;
  } else if (!replica.image.empty()) {
    replica.gpus = gpus;
  } else if (machine.HasGpus()) {
    variables[node::kVisibleGpusVariable] =
        variables.contains(node::kVisibleGpusVariable)
            ? node::ChosenGpus(gpus, variables[node::kVisibleGpusVariable])
            : Join(gpus, ",");
  }
}

std::vector<int> GpusWantedByRank(const vertex::CustomJob& job) {
  std::vector<int> wanted;
  for (const Member& member : RosterOf(job.job_spec())) {
    wanted.push_back(spec::GpusOf(job.job_spec().worker_pool_specs(member.pool).machine_spec()));
  }
  return wanted;
}

void Overlay(const StringMap& top, StringMap& bottom) {
  for (const auto& [name, value] : top) bottom[name] = value;
}

// An image, or a machine of Ray's, has its own software. So of the submitter's shell it gets only
// what tells of the network.
StringMap NetworkVariablesIn(StringMap variables) {
  std::erase_if(variables, [](const auto& variable) {
    return std::ranges::none_of(
        std::array{"PIP_*INDEX*", "PIP_TRUSTED_HOST", "HF_ENDPOINT", "NCCL_*", "http_proxy",
                   "HTTP_PROXY"},
        [&](std::string_view pattern) { return MatchesWildcard(variable.first, pattern); });
  });
  return variables;
}

void RemoveWhatIsOutOfReach(const Machine& machine, const std::string& member, StringMap& shell) {
  if (machine.IsRay()) shell = NetworkVariablesIn(std::move(shell));
  if (!member.empty()) RemoveOwnersFolders(shell);
}

StringMap ShellVariablesFor(const Software& software, StringMap variables) {
  if (!software.image.empty()) return NetworkVariablesIn(std::move(variables));
  if (!software.environment.empty()) {
    variables.try_emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
    variables["PATH"] = Format("{}/bin:{}", software.environment, variables["PATH"]);
    variables["VIRTUAL_ENV"] = software.environment;
  }
  return variables;
}

// `secrets` are the credentials that were passed for the job.
Status AddJobVariables(const vertex::WorkerPoolSpec& pool, const StringMap& secrets,
                       StringMap& own) {
  for (const vertex::EnvVar& variable : spec::EnvOf(pool)) {
    const std::string& name = variable.name();
    if (variable.value() == spec::kEmptyReference) {
      own[name] = "";
    } else if (!spec::RefersToSecret(variable)) {
      own[name] = ExpandReferences(variable.value(), own);
    } else if (secrets.contains(name)) {
      own[name] = secrets.at(name);
    } else {
      return FailedPrecondition(
          "The job's {0} is a credential, which is kept only while the job that it was sent with "
          "lives. Run `shunter jobs retry` on this job in a shell that has {0}.",
          name);
    }
  }
  return OkStatus();
}

// For --torchrun: one for each GPU that a replica has. On a machine with none, a replica gets as
// many as it asks for GPUs, so that a script can be tried there.
StatusOr<std::vector<int>> ProcessesByRank(const vertex::CustomJob& job,
                                           const std::vector<Strings>& gpus) {
  std::vector<int> processes = GpusWantedByRank(job);
  for (size_t rank = 0; rank < processes.size(); ++rank) {
    int& count = processes[rank];
    count = gpus[rank].empty() ? std::max(count, 1) : static_cast<int>(gpus[rank].size());
    if (count > spec::kMaxGpusOfReplica && spec::LaunchModeOf(job) == spec::LaunchMode::kTorchrun) {
      return InvalidArgument("--torchrun would start {} processes in a replica; the limit is {}.",
                             count, spec::kMaxGpusOfReplica);
    }
  }
  return processes;
}

// Python is told to ignore the job's settings and packages, which are for the job's own processes.
void StartProcessForEachGpu(node::Gang& gang) {
  gang.files[std::string(spec::kRanksScriptName)] = spec::RanksScript();
  for (node::Replica& replica : gang.replicas) {
    replica.launcher = {"python3", "-I", "-S",
                        JoinPath(node::FilesFolder(), spec::kRanksScriptName), "--supervised"};
  }
}

// `own` are Vertex's variables and the job's.
node::Replica ReplicaOf(const vertex::WorkerPoolSpec& pool, const Software& software,
                        const StringMap& shell, const StringMap& own) {
  node::Replica replica{.image = software.image,
                        .uses_entrypoint = software.uses_entrypoint,
                        .command = software.command,
                        .environment = ShellVariablesFor(software, shell)};
  for (std::string& word : replica.command) word = ExpandReferences(word, own);
  replica.python = PythonOf(pool, replica);
  if (software.image.empty() && pool.has_container_spec() && spec::IsOfPipeline(pool))
    FitTaskToMachine(pool, software, replica);
  if (software.image.empty()) replica.working_folder = Lookup(own, spec::kWorkingFolderVariable);
  if (replica.working_folder.empty()) replica.working_folder = software.working_folder;
  return replica;
}

}  // namespace

StatusOr<node::Gang> GangPlanner::Plan(const vertex::CustomJob& job, const JobRun& run) const {
  const Nanos timeout = TimeoutOf(job);
  StringMap shell(run.host_environment().begin(), run.host_environment().end());
  node::Gang gang{
      .mounts = mounts_,
      .log_folder = paths_.LogFolderOf(job.name()),
      .work_folder = paths_.WorkFolderOf(job.name()),
      .kept_folder =
          paths_.FolderOfUri(spec::KeptFolderOf(job)).substr(state_.Buckets().size() + 1),
      .time_limit = timeout == kNever ? kNever : timeout + kTimeAroundJob,
      .timeout = timeout,
      .deadline = DeadlineOf(job, run),
      .stop_grace = machine_->StopGrace(),
      .secrets = spec::SecretsToMask(job.job_spec(), shell),
      .has_terminals = spec::HasTerminals(job)};
  const StringMap secrets = spec::TakePassedSecrets(shell);
  ASSIGN_OR_RETURN(gang.shares, machine_->SharesFor(job.job_spec()));
  gang.machine_group = job.job_spec().persistent_resource_id();
  gang.own_hostname = !run.trial_id().empty();
  if (!run.trial_id().empty()) gang.output_folders = {paths_.MetricsFolderOf(job.name())};
  ASSIGN_OR_RETURN(const auto software, machine_->SoftwareByPool(job.job_spec()));
  const std::string submitter = spec::OwnerOf(job);
  RemoveWhatIsOutOfReach(*machine_, submitter, shell);
  const bool sees_state =
      !machine_->IsCluster() && software.at(0).image.empty() && submitter.empty();
  const std::string attempt = AttemptIdOf(JobName(job.name()).id, run.attempt());
  ASSIGN_OR_RETURN(const StringMap clients, PlanClients(job, run, attempt, sees_state, gang));
  const std::vector<Member> roster = RosterOf(job.job_spec());
  const std::vector<Strings> gpus =
      scheduler::DealGpus({run.gpus().begin(), run.gpus().end()}, GpusWantedByRank(job));
  ASSIGN_OR_RETURN(const std::vector<int> processes, ProcessesByRank(job, gpus));
  const spec::LaunchMode mode = spec::LaunchModeOf(job);
  const auto variables_of = VertexVariables(job, run);

  for (size_t rank = 0; rank < roster.size(); ++rank) {
    const vertex::WorkerPoolSpec& pool = job.job_spec().worker_pool_specs(roster[rank].pool);
    StringMap own = variables_of(rank);
    if (machine_->IsCluster() && own.contains(kThreads)) own[kThreads] = node::CpuCount();
    const int gpu_count = machine_->IsCluster() ? spec::GpusOf(pool.machine_spec())
                                                : static_cast<int>(gpus[rank].size());
    RETURN_IF_ERROR(AddJobVariables(pool, secrets, own));
    for (const auto& [name, value] : spec::GroupVariables(mode, pool, gpu_count, processes))
      own[name] = ExpandReferences(value, own);
    // After the job's own variables: a file anywhere else would never be read.
    if (!run.trial_id().empty())
      own[supervisor::kMetricFileVariable] =
          MetricFileIn(paths_.MetricsFolderOf(job.name()), roster[rank]);

    node::Replica replica = ReplicaOf(pool, software.at(roster[rank].pool), shell, own);
    replica.name = roster[rank].Name();
    replica.hostname = HostnameOf(job, roster[rank]);
    replica.resources = machine_->ResourcesFor(job, pool);
    replica.restart_limit = gang.has_terminals ? 0 : RestartsInPlace(job.job_spec().scheduling());
    GiveGpus(*machine_, gpus[rank], replica, own);
    Overlay(clients, replica.environment);
    // So that the entries that it logs are known as its own. Others are taken for the primary's.
    if (rank > 0) {
      const std::string file = node::ReplicaFile(replica.name, "credentials.json");
      gang.files[file] = auth::CredentialsFile(tokens_->ForReplica(attempt, replica.name));
      replica.environment["GOOGLE_APPLICATION_CREDENTIALS"] = JoinPath(node::FilesFolder(), file);
    }
    Overlay(own, replica.environment);
    for (const char* listing :
         {"CLUSTER_SPEC", "TF_CONFIG", "no_proxy", "NO_PROXY", "no_grpc_proxy"})
      node::ShareStart(listing, replica, gang);
    gang.replicas.push_back(std::move(replica));
  }
  RETURN_IF_ERROR(machine_->Gpus().Complete(gang));
  if (mode == spec::LaunchMode::kTorchrun) StartProcessForEachGpu(gang);
  if (roster.size() > 1 || !ReducersOf(job.job_spec()).empty()) {
    ASSIGN_OR_RETURN(const std::string folder, node::UnpackReductionFiles(state_.Programs()));
    // Not the attempt's token itself, which a reducer has no use for.
    AddReduction(job, *machine_, folder, Sha256("reduce." + tokens_->ForAttempt(attempt)), gang);
  }
  gang.host_network = machine_->UsesHostNetwork() ||
                      Lookup(gang.replicas.front().environment, spec::kNetworkVariable) == "host";
  if (!submitter.empty()) RETURN_IF_ERROR(confiner_.Confine(job, submitter, shell, gang));
  return gang;
}

StatusOr<StringMap> GangPlanner::PlanClients(const vertex::CustomJob& job, const JobRun& run,
                                             const std::string& attempt, bool sees_state,
                                             node::Gang& gang) const {
  const JobName name(job.name());
  const StringMap shell(run.host_environment().begin(), run.host_environment().end());
  auth::ClientSetup setup{.address = node::RelayAddress(),
                          .remote = machine_->IsCluster(),
                          .token = tokens_->ForAttempt(attempt),
                          .region = name.region,
                          .files_folder = node::FilesFolder(),
                          .gcloud_folder = node::FilesFolder() + "/gcloud",
                          .trust_bundle = Lookup(shell, auth::kTrustBundleVariable),
                          .upstream_proxy = Lookup(shell, auth::kUpstreamProxyVariable),
                          .direct_hosts = Split(Lookup(shell, "no_proxy"), ',')};
  ASSIGN_OR_RETURN(setup.project, projects_->IdOf(name.project_number));
  // gRPC would send even its plain-text channels between replicas to the proxy.
  for (const Member& member : RosterOf(job.job_spec())) {
    setup.direct_hosts.push_back(machine_->IsCluster() ? node::HostOf(member.Name())
                                                       : HostnameOf(job, member));
  }
  if (!sees_state) {
    ASSIGN_OR_RETURN(gang.files["trust.pem"], ReadFile(setup.trust_bundle));
    setup.trust_bundle = setup.files_folder + "/trust.pem";
  }

  gang.upstream_proxy = setup.upstream_proxy;
  gang.files.merge(auth::ClientFiles(setup));
  ASSIGN_OR_RETURN(const StringMap gcloud, GcloudFilesFor(setup));
  for (const auto& [path, content] : gcloud) gang.binary_files["gcloud/" + path] = content;
  gang.binary_files.merge(node::TrustLibraryFiles(authority_pem_));
  StringMap variables = auth::ClientVariables(setup);
  // Output goes to a pipe, where Python would otherwise hold it back for minutes.
  variables["PYTHONUNBUFFERED"] = "1";
  variables["SHUNTER_METADATA_ADDRESS"] = setup.address;
  return variables;
}

StatusOr<StringMap> GangPlanner::GcloudFilesFor(const auth::ClientSetup& setup) const {
  const std::string key = Format("{}/{}", setup.project, setup.region);
  if (std::optional<StringMap> known = gcloud_files_.Find(key)) return *std::move(known);
  ASSIGN_OR_RETURN(StringMap files, auth::GcloudFiles(setup));
  gcloud_files_.Put(key, files);
  return files;
}

void GangPlanner::SetWebAccessUris(vertex::CustomJob& job) const {
  job.clear_web_access_uris();
  if (job.state() != vertex::JOB_STATE_RUNNING || !job.job_spec().enable_web_access()) return;
  for (const Member& member : RosterOf(job.job_spec())) {
    (*job.mutable_web_access_uris())[member.Name()] =
        Format("{}/jobs/{}/shell/{}", console_url_, JobName(job.name()).id, member.Name());
  }
}

}  // namespace shunter::jobs
