// How the service admits a request, and which of its parts answers.

#include "api/auth/named_tokens.h"
#include "api/auth/shell.h"
#include "api/spec/passed_variables.h"
#include "net/http/gzip.h"
#include "server/frontend/key_endpoints.h"
#include "server/frontend/token_endpoint.h"
#include "server/garbage.h"
#include "server/service.h"
#include "services/jobs/calling_job.h"
#include "services/jobs/queue_route.h"
#include "services/jobs/versions_route.h"
#include "services/jobs/watch_route.h"
#include "services/pipelines/watch_route.h"
#include "services/studies/stopped_route.h"

namespace shunter::server {
namespace {

// Of this thread's connection. Anyone may reach that address, so it serves no bucket without a
// credential, not even a public one.
thread_local bool on_team_address = false;

}  // namespace

void Service::Serve(Fd connection) {
  last_busy_ = NowNanos();
  frontend_.Serve(std::move(connection));
}

void Service::ServeTeam(Fd connection) {
  on_team_address = true;
  frontend_.ServeRemote(std::move(connection), team_tls_.get());
  on_team_address = false;
}

StatusOr<rpc::Caller> Service::CallerOf(std::string_view token) {
  last_busy_ = NowNanos();
  if (auth::NamedTokens::IsOne(token)) {
    ASSIGN_OR_RETURN(const auto named, auth::NamedTokens(state_.NamedTokens()).Verify(token));
    return rpc::Caller{.member = named.name, .admin = named.admin};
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

Status Service::MayDeleteKey(const rpc::Caller& caller, const auth::ServiceAccountKeys::Key& key) {
  return rpc::Authorize(caller, {.allowed = rpc::Allowed::kOwner,
                                 .what = "delete the key " + key.id,
                                 .owner = key.grant.member});
}

std::vector<Route> Service::MakeRoutes() {
  using enum Route::Access;
  using enum rpc::Allowed;
  using Caller = const rpc::Caller&;
  using Request = const http::Request&;
  std::vector<Route> routes;
  const auto add = [&](const char* name, rpc::Allowed allowed, const Route::Matcher& matches,
                       Route::Access access, auto answer) {
    routes.push_back({.rule = {.name = name, .allowed = allowed},
                      .matches = matches,
                      .access = access,
                      .answer = answer});
  };
  // It comes first, since on its hosts any path names an object.
  add("Cloud Storage", kOwner, storage::StorageApi::Serves, kStorage,
      [this](Caller caller, Request request) {
        return storage_.Handle(request,
                               {.requester = jobs::IsJob(caller) ? storage::Requester::kJob
                                                                 : storage::Requester::kOther,
                                .member = caller.member,
                                .admin = caller.admin});
      });
  add("GET /healthz", kMembers, Exactly("GET", "/healthz"), kAnyone,
      [this](Caller, Request) { return ReportHealth(); });
  add("POST /token", kMembers, IsTokenRequest, kAnyone, [this](Caller, Request request) {
    return AnswerTokenRequest(request,
                              [this](std::string_view token) { return CallerOf(token).status(); });
  });
  add("Agents on other machines, each with its attempt's ticket", kOwner,
      executor::AgentRoutes::Serves, kAnyone, [this](Caller, Request request) {
        return agent_routes_.Answer(request, ConnectionLimiter::NoteTrustedRequest);
      });
  add("The console's files", kMembers, console::Console::ServesAnyone, kAnyone,
      [this](Caller, Request request) { return console_.AnswerAnyone(request); });

  add("The console's pages", kMembers, console::Console::Serves, kLongPoll,
      [this](Caller caller, Request request) { return console_.Answer(caller, request); });
  add("Shells in jobs", kOwner, jobs::ShellRoute::Serves, kLongPoll,
      [this](Caller caller, Request request) {
        return http::Respond(shells_.Answer(caller, request));
      });
  add("POST /shunter/v1/jobs:watch", kMembers, Exactly("POST", "/shunter/v1/jobs:watch"), kLongPoll,
      [this](Caller, Request request) { return WatchJob(request); });
  add("POST /shunter/v1/pipelineJobs:watch", kMembers,
      Exactly("POST", "/shunter/v1/pipelineJobs:watch"), kLongPoll,
      [this](Caller, Request request) {
        return pipelines::WatchRun(request, *store_, pipeline_jobs_.Events());
      });
  add("POST /v2/entries:tail", kMembers, Exactly("POST", "/v2/entries:tail"), kLongPoll,
      [this](Caller caller, Request request) { return rest_.Handle(caller, request); });
  add("POST /shunter/v1/jobs:versions", kMembers, Exactly("POST", "/shunter/v1/jobs:versions"),
      kWithToken, [this](Caller, Request request) -> StatusOr<http::Response> {
        ASSIGN_OR_RETURN(const Json body, request.ReadJson());
        ASSIGN_OR_RETURN(const jobs::JobSnapshot job, SnapshotOf(body));
        return jobs::AnswerVersions(job.name, paths_);
      });
  add("GET /shunter/v1/trials:stopped", kMembers, Exactly("GET", "/shunter/v1/trials:stopped"),
      kWithToken,
      [this](Caller, Request request) { return studies::ListStoppedTrials(request, *store_); });

  add("Replicas of deployed models", kOwner, models::EndpointService::IsFromReplica, kLongPoll,
      [this](Caller caller, Request request) { return endpoints_.AnswerReplica(caller, request); });
  add("rawPredict", kMembers, models::EndpointService::IsRawPredict, kWithToken,
      [this](Caller caller, Request request) { return endpoints_.RawPredict(caller, request); });
  add("Service accounts' keys", kOwner, IsKeyRequest, kWithToken,
      [this](Caller caller, Request request) -> StatusOr<http::Response> {
        if (jobs::IsJob(caller) && ChangesKeys(request)) {
          return PermissionDenied(
              "A job cannot make or delete keys, since a key would outlast its token. Sign URLs "
              "with "
              "signBlob, or make the key under `shunter exec`.");
        }
        return http::Respond(AnswerKeyRequest(request, keys_, caller.member, config_.project(),
                                              std::bind_front(MayDeleteKey, caller)));
      });
  add("POST /shunter/v1/queue", kMembers, Exactly("POST", "/shunter/v1/queue"), kWithToken,
      [this](Caller, Request request) -> StatusOr<http::Response> {
        ASSIGN_OR_RETURN(const Json body, request.ReadJson());
        return http::Respond(jobs::DescribeQueue(reconciler_.Queue(), *store_, body));
      });
  add("GET /shunter/v1/machines", kMembers, Exactly("GET", "/shunter/v1/machines"), kWithToken,
      [this](Caller, Request) { return http::Respond(machines_.List()); });
  add("POST /shunter/v1/machines:change", kAdministrators,
      Exactly("POST", "/shunter/v1/machines:change"), kWithToken,
      [this](Caller, Request request) { return http::Respond(machines_.Change(request)); });
  add("POST /shunter/v1/machines:invite", kAdministrators,
      Exactly("POST", "/shunter/v1/machines:invite"), kWithToken,
      [this](Caller caller, Request) -> StatusOr<http::Response> {
        if (jobs::IsJob(caller))
          return PermissionDenied("A job cannot add machines, since Ray's keys would outlast it.");
        return http::Respond(machines_.Invite());
      });
  add("POST /shunter/v1/machines:join, with a join token", kMembers,
      Exactly("POST", "/shunter/v1/machines:join"), kAnyone,
      [this](Caller, Request request) { return http::Respond(machines_.Join(request)); });
  add("GET /metrics", kMembers, Exactly("GET", "/metrics"), kWithToken,
      [this](Caller, Request) { return MetricsPage(Measure()); });
  add("GET /shunter/v1/status", kMembers, Exactly("GET", "/shunter/v1/status"), kWithToken,
      [this](Caller, Request) { return http::Respond(DescribeSelf()); });
  add("GET /shunter/v1/caller", kMembers, Exactly("GET", "/shunter/v1/caller"), kWithToken,
      [this](Caller caller, Request) { return http::Respond(DescribeCaller(caller)); });
  add("GET /shunter/v1/rules", kMembers, Exactly("GET", "/shunter/v1/rules"), kWithToken,
      [this](Caller, Request) { return http::Respond(DescribeRules()); });
  add("POST /shunter/v1/gc", kAdministrators, Exactly("POST", "/shunter/v1/gc"), kWithToken,
      [this](Caller, Request request) { return http::Respond(CollectGarbage(request)); });
  add("GET /v1/projects", kMembers, projects::Projects::IsVersion1Request, kWithToken,
      [this](Caller, Request request) { return projects_.AnswerVersion1(request); });
  // Google's REST routes come last, and also answer a request that nothing serves.
  add(
      "Google's REST methods", kOwner, [](Request) { return true; }, kWithToken,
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
  if (route.rule.allowed != rpc::Allowed::kOwner) {
    const Status allowed =
        rpc::Authorize(*caller, {.allowed = route.rule.allowed, .what = "use " + route.rule.name});
    if (!allowed.ok()) return refuse(allowed);
  }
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

StatusOr<Json> Service::CollectGarbage(const http::Request& request) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  return server::CollectGarbage({.state = &state_,
                                 .store = store_.get(),
                                 .storage = &storage_,
                                 .executor = &executors_.All(),
                                 .own_program = supervisor_program_},
                                body);
}

}  // namespace shunter::server
