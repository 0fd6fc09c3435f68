#include "server/service.h"

#include <fcntl.h>
#include <unistd.h>

#include "api/auth/certificates.h"
#include "api/auth/named_tokens.h"
#include "api/auth/shell.h"
#include "api/operations/operations.h"
#include "api/resource/fields.h"
#include "api/spec/engine_settings.h"
#include "api/spec/passed_variables.h"
#include "api/store/database_file.h"
#include "base/crypto.h"
#include "base/process.h"
#include "base/version.h"
#include "net/http/gzip.h"
#include "node/programs.h"
#include "server/backup_hold.h"
#include "server/frontend/key_endpoints.h"
#include "server/frontend/token_endpoint.h"
#include "server/garbage.h"
#include "server/public_setup.h"
#include "server/stored_secrets.h"
#include "services/jobs/calling_job.h"
#include "services/jobs/versions_route.h"
#include "services/jobs/watch_route.h"
#include "services/legacy/ml_service.h"
#include "services/logs/logging_service.h"
#include "services/pipelines/pipeline_service.h"
#include "services/projects/iam.h"
#include "services/storage/storage_control.h"
#include "services/studies/vizier_service.h"
#include "services/tracking/experiments/records.h"
#include "services/tracking/metadata/service.h"
#include "services/tracking/tensorboard/service.h"

namespace shunter::server {
namespace {

// Of this thread's connection. Anyone may reach that address, so it serves no bucket without a
// credential, not even a public one.
thread_local bool on_team_address = false;

bool IsJob(const rpc::Caller& caller) { return caller.shell.starts_with(jobs::RunNameOf("")); }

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
  ASSIGN_OR_RETURN(auto store, store::Store::Open(state.Database()));
  ASSIGN_OR_RETURN(auth::Tokens tokens, auth::Tokens::LoadOrCreate(state.Token()));
  RETURN_IF_ERROR(auth::EnsureCertificates(state.Certificates()));
  ASSIGN_OR_RETURN(std::string supervisor, node::UnpackSupervisorProgram(state.Programs()));
  ASSIGN_OR_RETURN(auto watcher, Watcher::Start());
  std::unique_ptr<Service> service(new Service(state, config, port, hold, std::move(tokens),
                                               std::move(store), std::move(watcher),
                                               std::move(supervisor)));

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
  service->pipelines_.Start();
  service->tracker_.Start();
  return service;
}

Service::Service(StateFolder state, Config config, int port, const Hold& hold, auth::Tokens tokens,
                 std::unique_ptr<store::Store> store, std::unique_ptr<Watcher> watcher,
                 std::string supervisor_program)
    : state_(std::move(state)),
      config_(std::move(config)),
      port_(port),
      supervisor_program_(std::move(supervisor_program)),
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
           .serve_local = [this](Fd connection) { Serve(std::move(connection)); },
           .serve_remote =
               [this](Fd connection) { frontend_.ServeRemote(std::move(connection), nullptr); }}),
      projects_(store_.get()),
      buckets_(state_.Buckets(), state_.Uploads(), store_.get()),
      public_buckets_(PublicNames(config_), WayToGoogle(port_)),
      storage_(&buckets_, &public_buckets_, store_.get(), state_.Uploads()),
      machine_table_(config_),
      machine_(config_, jobs::FindGpus(config_), executors_.OfThisMachine()),
      planner_(state_, &machine_, &tokens_, &projects_, PublicMounts(config_, port_),
               ConsoleUrl(config_, port_)),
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
      jobs_({.store = store_.get(),
             .reconciler = &reconciler_,
             .machine = &machine_,
             .machine_table = &machine_table_,
             .paths = &paths_,
             .projects = &projects_,
             .buckets = &buckets_,
             .secrets = &job_secrets_,
             .environment_of = [this](const rpc::Caller& caller) -> StatusOr<StringMap> {
               ASSIGN_OR_RETURN(StringMap variables, EnvironmentOf(caller));
               for (const auto& [name, value] : caller.secrets) variables[name] = value;
               return variables;
             }}),
      shells_(state_, store_.get(), &jobs_),
      tuning_(TuningParts(), &jobs_, hold.last_position),
      all_jobs_(TuningParts(), &jobs_, &tuning_),
      pipelines_(store_.get(), &paths_, &job_events_),
      console_({.store = store_.get(),
                .projects = &projects_,
                .paths = &paths_,
                .state = &state_,
                .events = &job_events_,
                .watcher = watcher_.get()},
               [this](const http::Request& request) { return Answer(request); }),
      methods_(MakeMethods()),
      rest_(&methods_),
      grpc_(&methods_,
            [this](std::string_view authorization) { return Authenticate(authorization); }),
      frontend_(
          state_, &shell_secrets_, [this](const http::Request& request) { return Answer(request); },
          [this](Fd connection) { grpc_.Adopt(std::move(connection)); }) {
  operations::AddRoutes(rest_);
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
  studies::AddVizierMethods(store_.get(), &projects_, methods);
  pipelines::AddMethods({.store = store_.get(),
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
  projects::AddPolicyMethods(store_.get(), &projects_, methods);
  const auto revoke_keys = [this](const std::string& account) {
    for (const auto& key : keys_.List(account))
      RETURN_IF_ERROR(UnlessNotFound(keys_.Delete(account, key.id)));
    return OkStatus();
  };
  projects::AddServiceAccountMethods(store_.get(), &projects_, revoke_keys, methods);
  storage::AddStorageControlMethods(&buckets_, methods);
  operations::AddMethods(store_.get(), methods);
  logs::AddLoggingMethods(
      {.root = state_.Logs(),
       .project_id_of = [this](const std::string& project) { return projects_.IdOf(project); },
       .job_id_of = std::bind_front(legacy::BackingJobId, std::ref(*store_)),
       .job_of =
           [this](const rpc::Caller& caller) {
             return jobs::CallingJobOf(caller, jobs_, *store_);
           }},
      methods);
  return methods;
}

void Service::Serve(Fd connection) {
  last_busy_ = NowNanos();
  frontend_.Serve(std::move(connection));
}

void Service::ServeTeam(Fd connection) {
  on_team_address = true;
  frontend_.ServeRemote(std::move(connection), team_tls_.get());
  on_team_address = false;
}

Nanos Service::LastBusy() {
  if (requests_under_way_ > 0 || grpc_.IsBusy() || executors_.AreClearing() ||
      reconciler_.LiveJobCount() + tuning_.Searches().Count() > 0)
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

StatusOr<rpc::Caller> Service::CallerOf(std::string_view token) {
  last_busy_ = NowNanos();
  if (auth::NamedTokens::IsOne(token)) {
    ASSIGN_OR_RETURN(std::string name, auth::NamedTokens(state_.NamedTokens()).Verify(token));
    return rpc::Caller{.member = std::move(name)};
  }
  if (auth::ServiceAccountKeys::IsAssertion(token)) {
    ASSIGN_OR_RETURN(std::string name, keys_.Verify(token));
    return rpc::Caller{.member = std::move(name)};
  }
  ASSIGN_OR_RETURN(const auth::Bearer bearer, tokens_.Verify(token));
  if (bearer.attempt.empty()) return rpc::Caller{.shell = bearer.shell};
  if (std::optional<rpc::Caller> job = jobs_.CallerOfAttempt(bearer.attempt)) {
    job->replica = bearer.replica;
    return *std::move(job);
  }
  return Unauthenticated("This token was a job's, and ended with it.");
}

StatusOr<rpc::Caller> Service::Authenticate(std::string_view authorization) {
  const auto [scheme, token] = Cut(authorization, " ");
  StatusOr<rpc::Caller> caller = CallerOf(ToLower(scheme) == "bearer" ? Trim(token) : "");
  if (!caller.ok() && !authorization.empty()) ++refused_tokens_;
  if (caller.ok()) ConnectionLimiter::NoteTrustedRequest();
  return caller;
}

StatusOr<rpc::Caller> Service::Admit(const Route& route, const http::Request& request) {
  if (route.access == Route::Access::kAnyone) return rpc::Caller();
  if (route.access != Route::Access::kStorage) return Authenticate(request.Header("authorization"));
  if (!on_team_address && storage_.IsPublicRead(request)) {
    last_busy_ = NowNanos();
    return rpc::Caller();
  }
  const auto grant = storage_.GrantOfUrl(request, keys_, auth::NamedTokens(state_.NamedTokens()));
  if (!grant.ok()) ++refused_tokens_;
  ASSIGN_OR_RETURN(const std::optional<auth::Grant> maker, grant);
  if (!maker) return Authenticate(request.Header("authorization"));
  last_busy_ = NowNanos();
  ConnectionLimiter::NoteTrustedRequest();
  return rpc::Caller{.member = maker->member};
}

StatusOr<StringMap> Service::EnvironmentOf(const rpc::Caller& caller) {
  if (hold_.refuses_jobs) {
    return FailedPrecondition(
        "{} is a backup, and sends no job to a cluster until `shunter resume` has been run on it.",
        state_.Path());
  }
  ASSIGN_OR_RETURN(std::optional<StringMap> inherited, jobs_.InheritedEnvironment(caller));
  if (inherited) return *std::move(inherited);
  if (!caller.shell.empty()) return shell_secrets_.EnvironmentOf(caller.shell);
  // A member's jobs run the software of the service's shell, without its owner's credentials.
  ASSIGN_OR_RETURN(const auth::Shell own, auth::RecordShell(state_, CurrentEnvironment()));
  return caller.member.empty() ? own.WholeEnvironment() : own.environment;
}

std::vector<Route> Service::MakeRoutes() {
  using enum Route::Access;
  using Caller = const rpc::Caller&;
  using Request = const http::Request&;
  std::vector<Route> routes;
  const auto add = [&](const Route::Matcher& matches, Route::Access access, auto answer) {
    routes.push_back({.matches = matches, .access = access, .answer = answer});
  };
  // It comes first, since on its hosts any path names an object.
  add(storage::StorageApi::Serves, kStorage, [this](Caller caller, Request request) {
    return storage_.Handle(request, {.requester = IsJob(caller) ? storage::Requester::kJob
                                                                : storage::Requester::kOther,
                                     .member = caller.member});
  });
  add(Exactly("GET", "/healthz"), kAnyone, [this](Caller, Request) { return ReportHealth(); });
  add(IsTokenRequest, kAnyone, [this](Caller, Request request) {
    return AnswerTokenRequest(request,
                              [this](std::string_view token) { return CallerOf(token).status(); });
  });
  add(console::Console::ServesAnyone, kAnyone,
      [this](Caller, Request request) { return console_.AnswerAnyone(request); });

  add(console::Console::Serves, kLongPoll,
      [this](Caller, Request request) { return console_.Answer(request); });
  add(jobs::ShellRoute::Serves, kLongPoll, [this](Caller caller, Request request) {
    return http::Respond(shells_.Answer(caller, request));
  });
  add(Exactly("POST", "/shunter/v1/jobs:watch"), kLongPoll,
      [this](Caller, Request request) { return WatchJob(request); });
  add(Exactly("POST", "/v2/entries:tail"), kLongPoll,
      [this](Caller caller, Request request) { return rest_.Handle(caller, request); });
  add(Exactly("POST", "/shunter/v1/jobs:versions"), kWithToken,
      [this](Caller, Request request) -> StatusOr<http::Response> {
        ASSIGN_OR_RETURN(const Json body, request.ReadJson());
        ASSIGN_OR_RETURN(const jobs::JobSnapshot job, SnapshotOf(body));
        return jobs::AnswerVersions(job.name, paths_);
      });

  add(IsKeyRequest, kWithToken, [this](Caller caller, Request request) -> StatusOr<http::Response> {
    if (IsJob(caller) && ChangesKeys(request)) {
      return PermissionDenied(
          "A job cannot make or delete keys, since a key would outlast its token. Sign URLs with "
          "signBlob, or make the key under `shunter exec`.");
    }
    return http::Respond(AnswerKeyRequest(request, keys_, caller.member, config_.project()));
  });
  add(Exactly("GET", "/metrics"), kWithToken,
      [this](Caller, Request) { return MetricsPage(Measure()); });
  add(Exactly("GET", "/shunter/v1/status"), kWithToken,
      [this](Caller, Request) { return http::Respond(DescribeSelf()); });
  add(Exactly("GET", "/shunter/v1/caller"), kWithToken,
      [this](Caller caller, Request) { return http::Respond(DescribeCaller(caller)); });
  add(Exactly("POST", "/shunter/v1/gc"), kWithToken,
      [this](Caller, Request request) { return http::Respond(CollectGarbage(request)); });
  add(projects::Projects::IsVersion1Request, kWithToken,
      [this](Caller, Request request) { return projects_.AnswerVersion1(request); });
  // Google's REST routes come last, and also answer a request that nothing serves.
  add([](Request) { return true; }, kWithToken,
      [this](Caller caller, Request request) { return rest_.Handle(caller, request); });
  return routes;
}

http::Response Service::Answer(const http::Request& request) {
  const Route& route =
      *std::ranges::find_if(routes_, [&](const Route& row) { return row.matches(request); });
  const bool is_storage = route.access == Route::Access::kStorage;
  const auto refuse = [&](const Status& error) {
    return is_storage ? storage::StorageApi::Refuse(request, error) : http::ErrorResponse(error);
  };
  StatusOr<rpc::Caller> caller = Admit(route, request);
  if (!caller.ok()) return refuse(caller.status());
  // The last route is Google's REST gateway, which knows which parameters are lists.
  if (const Status single = request.CheckSingleValues(); !single.ok() && &route != &routes_.back())
    return refuse(single);
  caller->secrets = spec::SecretsOfHeader(request.Header(spec::kPassedSecretsHeader));
  if (!caller->shell.empty())
    shell_secrets_.RememberHeader(caller->shell, request.Header(auth::kSecretsHeader));
  if (route.access == Route::Access::kWithToken || is_storage) {
    ++requests_under_way_;
    Frontend::KeepUntilAnswered(
        std::shared_ptr<void>(nullptr, [this](void*) { --requests_under_way_; }));
  }
  const auto handle = [&](const http::Request& plain) { return route.answer(*caller, plain); };
  StatusOr<http::Response> answer =
      is_storage ? handle(request) : http::AnswerDecoded(request, handle);
  return answer.ok() ? *std::move(answer) : http::ErrorResponse(answer.status());
}

StatusOr<jobs::JobSnapshot> Service::SnapshotOf(const Json& body) {
  return spec::HasTrials(JsonString(body, "name")) ? tuning_.SnapshotOf(body)
                                                   : jobs_.SnapshotOf(body);
}

StatusOr<http::Response> Service::WatchJob(const http::Request& request) {
  const auto snapshot_of = [this](const Json& body) { return SnapshotOf(body); };
  return jobs::WatchJob(request, snapshot_of, paths_, job_events_, *watcher_);
}

// An engine's outage is not the service's, and starting it again would not end one.
http::Response Service::ReportHealth() {
  // Choosing trials or reading event files can take long without anything being wrong.
  constexpr Nanos kLongWork = 2 * kMinute;
  const bool readable = store_->Read([](const store::Snapshot&) { return OkStatus(); }).ok() &&
                        Exists(state_.Database()) && IsFolder(state_.Attempts());
  Status health = readable ? writer_probe_.Check() : Unavailable("The state cannot be read.");
  health.Update(CheckLoop("jobs", reconciler_.StalledFor(), 10 * kSecond));
  health.Update(CheckLoop("searches", tuning_.Searches().StalledFor(), kLongWork));
  health.Update(CheckLoop("pipelines", pipelines_.StalledFor(), kLongWork));
  health.Update(CheckLoop("experiments", tracker_.StalledFor(), kLongWork));
  return http::JsonResponse({{"status", health.ok() ? "ok" : MessageOf(health)}},
                            health.ok() ? 200 : 503);
}

StatusOr<Json> Service::CollectGarbage(const http::Request& request) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  return server::CollectGarbage({.state = &state_,
                                 .store = store_.get(),
                                 .storage = &storage_,
                                 .executor = &executors_.All(),
                                 .own_program = supervisor_program_},
                                body);
}

Figures Service::Measure() {
  return {.executor = config_.executor(),
          .start_time = start_time_,
          .jobs = reconciler_.Queue().CountByState(),
          .tuning_jobs = tuning_.Searches().Count(),
          .refused_tokens = refused_tokens_,
          .engines = executors_.All().CheckHealth(),
          .folders = {{"state", state_.Path()}, {"shared", state_.Shared()}}};
}

StatusOr<Json> Service::DescribeCaller(const rpc::Caller& caller) const {
  ASSIGN_OR_RETURN(const auth::Certificates certificates,
                   auth::LoadCertificates(state_.Certificates()));
  return Json{{"name", caller.member}, {"authority", certificates.authority_pem}};
}

Json Service::DescribeSelf() {
  Json outages = Json::object();
  for (const auto& [name, health] : executors_.All().CheckHealth()) {
    if (!health.outage.ok()) outages[name] = MessageOf(health.outage);
  }
  return {{"version", kVersion},
          {"pid", getpid()},
          {"url", Format("http://127.0.0.1:{}", port_)},
          {"state", state_.Path()},
          {"executor", executors_.Name()},
          {"outages", outages},
          {"shared", state_.Shared()},
          {"listen", config_.listen()},
          {"fingerprint", Fingerprint()},
          {"startTime", FormatTimestamp(start_time_)},
          {"liveJobs", reconciler_.LiveJobCount() + tuning_.Searches().Count()},
          {"maxReplicas", machine_.Capacity().replicas},
          {"gpus", machine_.Capacity().gpus}};
}

}  // namespace shunter::server
