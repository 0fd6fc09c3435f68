#include "server/service.h"

#include <fcntl.h>

#include "api/auth/certificates.h"
#include "api/auth/shell.h"
#include "api/operations/operations.h"
#include "api/spec/engine_settings.h"
#include "api/store/database_file.h"
#include "base/crypto.h"
#include "base/process.h"
#include "node/confinement/fences.h"
#include "node/programs.h"
#include "server/backup_hold.h"
#include "server/method_rules.h"
#include "server/public_setup.h"
#include "server/stored_secrets.h"
#include "services/jobs/calling_job.h"
#include "services/jobs/queue_route.h"
#include "services/legacy/ml_service.h"
#include "services/logs/logging_service.h"
#include "services/models/model_methods.h"
#include "services/projects/iam.h"
#include "services/projects/secret_manager.h"
#include "services/storage/storage_control.h"
#include "services/studies/vizier_service.h"
#include "services/tracking/experiments/records.h"
#include "services/tracking/metadata/service.h"
#include "services/tracking/tensorboard/service.h"
#include "services/training/pipeline_service.h"

namespace shunter::server {
namespace {

// The state folder itself may be one that others can enter.
Status MakePrivateParts(const StateFolder& state) {
  for (const std::string& folder :
       {state.Buckets(), state.Uploads(), state.Logs(), state.Attempts()}) {
    RETURN_IF_ERROR(MakeFolders(folder));
  }
  const bool was_there = Exists(state.Database());
  ASSIGN_OR_RETURN(const Fd database, shunter::Open(state.Database(), O_RDWR | O_CREAT));
  // The token is made after the store. SQLite would take an emptied one for new, and drop its log.
  if (was_there && Exists(state.Token()) && FileSize(database.Get()).value_or(1) == 0) {
    return DataLoss(
        "The store {} is empty, and was not before. Restore it from a copy that `shunter backup` "
        "made, or remove it to start afresh; buckets are not affected.",
        state.Database());
  }
  return OkStatus();
}

// As a browser reaches it: a team's service at its own address, and any other on loopback.
std::string ConsoleUrl(const Config& config, int port) {
  const std::string team = spec::TeamUrl(config.listen());
  return (team.empty() ? Format("http://127.0.0.1:{}", port) : team) + "/console";
}

}  // namespace

StatusOr<std::unique_ptr<Service>> Service::Open(const StateFolder& state, const Config& config,
                                                 int port, const Hold& hold) {
  RETURN_IF_ERROR(MakePrivateParts(state));
  node::FenceFoldersOf(state);
  ASSIGN_OR_RETURN(auto store, store::Store::Open(state.Database()));
  ASSIGN_OR_RETURN(auth::Tokens tokens, auth::Tokens::LoadOrCreate(state.Token()));
  ASSIGN_OR_RETURN(const auto certificates, auth::EnsureCertificates(state.Certificates()));
  ASSIGN_OR_RETURN(std::string supervisor, node::UnpackSupervisorProgram(state.Programs()));
  ASSIGN_OR_RETURN(auto watcher, Watcher::Start());
  std::unique_ptr<Service> service(new Service(state, config, port, hold, std::move(tokens),
                                               std::move(store), std::move(watcher),
                                               std::move(supervisor), certificates.authority_pem));

  for (const Config::Bucket& bucket : config.buckets()) {
    RETURN_IF_ERROR(bucket.public_() ? service->buckets_.KeepEmpty(bucket.name())
                                     : service->buckets_.Link(bucket.name(), bucket.folder()));
  }
  service->buckets_.DropFormerPublic(PublicNames(config));
  // In a backup's linked buckets, the original's service may be receiving uploads.
  if (!IsBackup(state)) service->buckets_.DropAbandonedStaging();
  // If the disk is too full for this, jobs can still be deleted, and the next start tries again.
  LogIfError(RemoveStaleSecrets(state, *service->store_, service->shell_secrets_));
  if (!config.listen().empty()) {
    ASSIGN_OR_RETURN(service->team_tls_, TeamTls::Load(config.tls().certificate(),
                                                       config.tls().key(), state.Certificates()));
  }
  RETURN_IF_ERROR(service->executors_.OpenChosen());
  service->reconciler_.Start();
  service->tuning_.Searches().ScanAndStart();
  service->registry_.Start();
  service->batch_predictions_.Start();
  service->endpoints_.Start();
  service->pipeline_jobs_.Runs().ScanAndStart();
  service->schedules_.Active().ScanAndStart();
  service->pipelines_.Start();
  service->tracker_.Start();
  return service;
}

Service::Service(StateFolder state, Config config, int port, const Hold& hold, auth::Tokens tokens,
                 std::unique_ptr<store::Store> store, std::unique_ptr<Watcher> watcher,
                 std::string supervisor_program, std::string authority_pem)
    : state_(std::move(state)),
      config_(std::move(config)),
      port_(port),
      supervisor_program_(std::move(supervisor_program)),
      authority_pem_(std::move(authority_pem)),
      hold_(hold),
      tokens_(std::move(tokens)),
      store_(std::move(store)),
      watcher_(std::move(watcher)),
      executors_(
          {.state = state_,
           .config = config_,
           .supervisor_program = supervisor_program_,
           .service_id = Sha256("service." + tokens_.Secret()).substr(0, 16),
           .watcher = watcher_.get(),
           .on_change = [this](const executor::AttemptId& attempt) { reconciler_.Wake(attempt); },
           .on_hosts =
               [this](std::vector<scheduler::Host> hosts) {
                 reconciler_.SetHosts(std::move(hosts));
               },
           .serve_local = [this](Fd connection) { Serve(std::move(connection)); },
           .serve_remote =
               [this](Fd connection) { frontend_.ServeRemote(std::move(connection), nullptr); }}),
      machines_({.attempts_folder = state_.Attempts(),
                 .cluster = [this] { return executors_.Ray(); },
                 .listen = config_.listen(),
                 .fingerprint = [this] { return Fingerprint(); }}),
      projects_(store_.get()),
      buckets_(state_.Buckets(), state_.Uploads(), store_.get(), config_.project()),
      public_buckets_(PublicNames(config_), WayToGoogle(port_)),
      storage_(&buckets_, &public_buckets_, store_.get(), state_.Uploads()),
      machine_table_(config_),
      machine_(config_, jobs::FindGpus(config_), executors_.OfThisMachine()),
      planner_(state_, &machine_, &tokens_, &projects_, jobs::Confiner(state_, &config_, &buckets_),
               PublicMounts(config_, port_), ConsoleUrl(config_, port_), authority_pem_),
      tracker_({.store = store_.get(),
                .blobs = tensorboard::Blobs(&buckets_),
                .paths = &paths_,
                .events = &job_events_},
               hold.last_position),
      reconciler_({.store = store_.get(),
                   .executor = &executors_.All(),
                   .machine = &machine_,
                   .planner = &planner_,
                   .paths = &paths_,
                   .secrets = &job_secrets_,
                   .events = &job_events_,
                   .on_storing = experiments::BeginTracking},
                  hold.last_position),
      jobs_(
          {.store = store_.get(),
           .reconciler = &reconciler_,
           .machine = &machine_,
           .machine_table = &machine_table_,
           .paths = &paths_,
           .projects = &projects_,
           .buckets = &buckets_,
           .secrets = &job_secrets_,
           .check_group = [this](const std::string& group) { return machines_.CheckGroup(group); },
           .environment_of = std::bind_front(&Service::WholeEnvironmentOf, this)}),
      shells_(state_, store_.get(), &jobs_),
      tuning_(TuningParts(), &jobs_, hold.last_position),
      all_jobs_(TuningParts(), &jobs_, &tuning_),
      registry_({.store = store_.get(),
                 .buckets = &buckets_,
                 .public_buckets = &public_buckets_,
                 .projects = &projects_,
                 .events = &operation_events_},
                hold.last_position),
      batch_predictions_({.store = store_.get(),
                          .jobs = &jobs_,
                          .all_jobs = &all_jobs_,
                          .paths = &paths_,
                          .events = &job_events_,
                          .buckets = &buckets_}),
      endpoints_({.store = store_.get(),
                  .jobs = &jobs_,
                  .reconciler = &reconciler_,
                  .events = &job_events_,
                  .projects = &projects_,
                  .buckets = &buckets_,
                  .operation_events = &operation_events_},
                 hold.last_position),
      task_runner_({.store = store_.get(),
                    .jobs = &jobs_,
                    .events = &job_events_,
                    .operation_events = &operation_events_,
                    .paths = &paths_,
                    .buckets = &buckets_,
                    .machine_table = &machine_table_,
                    .all_jobs = &all_jobs_,
                    .registry = &registry_,
                    .batch_predictions = &batch_predictions_,
                    .endpoints = &endpoints_,
                    .methods = &methods_}),
      pipeline_jobs_({.store = store_.get(),
                      .runner = &task_runner_,
                      .all_jobs = &all_jobs_,
                      .job_events = &job_events_,
                      .paths = &paths_,
                      .secrets = &job_secrets_,
                      .projects = &projects_,
                      .buckets = &buckets_,
                      .environment_of = std::bind_front(&Service::WholeEnvironmentOf, this)},
                     hold.last_position),
      schedules_({.store = store_.get(),
                  .pipelines = &pipeline_jobs_,
                  .secrets = &job_secrets_,
                  .members = auth::NamedTokens(state_.NamedTokens()),
                  .last_held = hold.last_position}),
      pipelines_(store_.get(), &paths_, &job_events_, &registry_, &operation_events_),
      console_({.store = store_.get(),
                .projects = &projects_,
                .paths = &paths_,
                .state = &state_,
                .events = &job_events_,
                .watcher = watcher_.get(),
                .buckets = &buckets_,
                .machine_table = &machine_table_,
                .describe_queue =
                    [this](const Json& request) {
                      return jobs::DescribeQueue(reconciler_.Queue(), *store_, request);
                    },
                .list_machines = [this] { return machines_.List(); }},
               {.authenticate = [this](std::string_view header) { return Authenticate(header); },
                .route = [this](const http::Request& request) { return Answer(request); },
                .release = [] { Frontend::KeepUntilAnswered(nullptr); }}),
      methods_(MakeMethods()),
      rest_(&methods_),
      grpc_(&methods_,
            [this](std::string_view authorization) { return Authenticate(authorization); }),
      frontend_(
          state_, &shell_secrets_, [this](const http::Request& request) { return Answer(request); },
          [this](Fd connection) { grpc_.Adopt(std::move(connection)); }) {
  operations::AddRoutes(rest_);
  models::AddRoutes(rest_);
  projects::AddVersion1PolicyRoutes(rest_);
}

tuning::Parts Service::TuningParts() {
  return {.store = store_.get(),
          .reconciler = &reconciler_,
          .paths = &paths_,
          .events = &job_events_,
          .watcher = watcher_.get(),
          .secrets = &job_secrets_};
}

rpc::MethodTable Service::MakeMethods() {
  rpc::MethodTable methods;
  jobs_.AddMethods(methods);
  tuning_.AddMethods(methods);
  all_jobs_.AddMethods(methods);
  pipeline_jobs_.AddMethods(methods);
  schedules_.AddMethods(methods);
  studies::AddVizierMethods(store_.get(), &projects_, methods);
  training::AddMethods({.store = store_.get(),
                        .jobs = &all_jobs_,
                        .machines = &machine_table_,
                        .follower = &pipelines_},
                       methods);
  legacy::AddMlEngineMethods(store_.get(), &all_jobs_, &machine_table_, methods);
  const tensorboard::Parts boards{
      .store = store_.get(), .projects = &projects_, .blobs = tensorboard::Blobs(&buckets_)};
  tensorboard::AddResourceMethods(boards, methods);
  tensorboard::AddDataMethods(boards, methods);
  metadata::AddNodeMethods({.store = store_.get(), .projects = &projects_}, methods);
  metadata::AddLineageMethods({.store = store_.get(), .projects = &projects_}, methods);
  projects_.AddMethods(methods);
  machines_.AddMethods(methods);
  projects::AddPolicyMethods(store_.get(), &projects_, methods);
  const auto revoke_keys = [this](const rpc::Caller& caller, const std::string& account) {
    const auto keys = keys_.List(account);
    if (jobs::IsJob(caller) && !keys.empty())
      return PermissionDenied("A job cannot delete {}, since that would delete its keys.", account);
    for (const auto& key : keys) RETURN_IF_ERROR(MayDeleteKey(caller, key));
    for (const auto& key : keys) RETURN_IF_ERROR(UnlessNotFound(keys_.Delete(account, key.id)));
    return OkStatus();
  };
  projects::AddServiceAccountMethods(store_.get(), &projects_, revoke_keys, methods);
  projects::AddSecretMethods({.store = store_.get(),
                              .values_folder = state_.SecretValues(),
                              .mask =
                                  [this](const rpc::Caller& caller, std::string_view value) {
                                    return jobs::MaskInLogsOf(caller, value, *store_, state_);
                                  }},
                             methods);
  storage::AddStorageControlMethods(&buckets_, methods);
  const auto cancel_operation = [this](const std::string& name) {
    RETURN_IF_ERROR(registry_.CancelTransfer(name));
    return endpoints_.CancelDeploying(name);
  };
  operations::AddMethods(
      {.store = store_.get(), .events = &operation_events_, .cancel = cancel_operation}, methods);
  registry_.AddMethods(methods);
  batch_predictions_.AddMethods(methods);
  endpoints_.AddMethods(methods);
  logs::AddLoggingMethods(
      {.root = state_.Logs(),
       .project_id_of = [this](const std::string& project) { return projects_.IdOf(project); },
       .job_id_of = std::bind_front(legacy::BackingJobId, std::ref(*store_)),
       .job_of =
           [this](const rpc::Caller& caller) {
             return jobs::CallingJobOf(caller, jobs_, *store_, state_);
           }},
      methods);
  GuardMethods(store_.get(), methods);
  return methods;
}

size_t Service::LiveJobCount() {
  return reconciler_.LiveJobCount() + tuning_.Searches().Count() + pipeline_jobs_.Runs().Count();
}

Nanos Service::LastBusy() {
  if (requests_under_way_ > 0 || grpc_.IsBusy() || executors_.AreClearing() || LiveJobCount() > 0 ||
      registry_.LiveTransferCount() > 0 || schedules_.Active().Count() > 0)
    last_busy_ = NowNanos();
  return last_busy_;
}

void Service::Tidy() {
  console_.Tidy();
  // In a backup's linked buckets, the original's jobs may be using those folders.
  if (!IsBackup(state_)) LogIfError(buckets_.RemoveDeletedFolders());
  store::KeepReserve(state_.Database());
}

void Service::Drain() {
  grpc_.RefuseNewCalls();
  const Nanos deadline = NowNanos() + 10 * kSecond;
  while ((requests_under_way_ > 0 || grpc_.IsBusy() || executors_.AreClearing() ||
          reconciler_.Queue().IsClearing()) &&
         NowNanos() < deadline)
    SleepFor(kMillisecond);
}

StatusOr<StringMap> Service::EnvironmentOf(const rpc::Caller& caller) {
  if (hold_.refuses_jobs) {
    return FailedPrecondition(
        "{} is a backup, and sends no job to a cluster until `shunter resume` has been run on it.",
        state_.Path());
  }
  ASSIGN_OR_RETURN(std::optional<StringMap> inherited, jobs_.InheritedEnvironment(caller));
  if (inherited) return *std::move(inherited);
  ASSIGN_OR_RETURN(inherited, pipeline_jobs_.InheritedEnvironment(caller));
  if (inherited) return *std::move(inherited);
  if (!caller.shell.empty()) return shell_secrets_.EnvironmentOf(caller.shell);
  // A member's jobs run the software of the service's shell, without its owner's credentials.
  ASSIGN_OR_RETURN(const auth::Shell own, auth::RecordShell(state_, CurrentEnvironment()));
  return caller.member.empty() ? own.WholeEnvironment() : own.environment;
}

StatusOr<StringMap> Service::WholeEnvironmentOf(const rpc::Caller& caller) {
  ASSIGN_OR_RETURN(StringMap variables, EnvironmentOf(caller));
  for (const auto& [name, value] : caller.secrets) variables[name] = value;
  return variables;
}

}  // namespace shunter::server
