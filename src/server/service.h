#pragma once

#include <atomic>
#include <memory>

#include "api/auth/tokens.h"
#include "api/operations/under_way.h"
#include "api/rpc/grpc_gateway.h"
#include "api/rpc/rest_gateway.h"
#include "base/state_folder.h"
#include "base/watcher.h"
#include "executor/remote/agent_routes.h"
#include "proto/config.pb.h"
#include "server/executors.h"
#include "server/frontend/frontend.h"
#include "server/health.h"
#include "server/metrics.h"
#include "server/routes.h"
#include "services/console/console.h"
#include "services/jobs/job_events.h"
#include "services/jobs/job_service.h"
#include "services/jobs/shell_route.h"
#include "services/machines/machine_service.h"
#include "services/models/batch/batch_service.h"
#include "services/models/endpoints/endpoint_service.h"
#include "services/models/registry.h"
#include "services/pipelines/pipeline_service.h"
#include "services/schedules/schedule_service.h"
#include "services/storage/storage_api.h"
#include "services/tasks/task_runner.h"
#include "services/tracking/experiments/tracker.h"
#include "services/training/follower.h"
#include "services/tuning/all_jobs.h"
#include "services/tuning/tuning_service.h"

namespace shunter::server {

// What the service of a backup must not do.
struct Hold {
  // It leaves the jobs up to this position in the store alone.
  int64_t last_position = 0;
  // The configuration sends jobs to a cluster, which belongs to the original's service.
  bool refuses_jobs = false;
};

// All the parts of the service, wired together. service_routes.cc has how it answers requests, and
// service_reports.cc what it tells of itself. Thread-safe.
class Service {
 public:
  // The caller holds the state folder's lock. `port` is the one that it listens on.
  static StatusOr<std::unique_ptr<Service>> Open(const StateFolder& state, const Config& config,
                                                 int port, const Hold& hold);

  void Serve(Fd connection);
  // For one on the `listen` address.
  void ServeTeam(Fd connection);

  // When it last had a live job, an active schedule or a request.
  Nanos LastBusy();
  size_t LiveJobCount();
  // Frees what it has kept for speed and nobody has used lately, and renews the disk's reserve.
  void Tidy();
  // Lets the requests under way finish and ended jobs be cleared away, for ten seconds at most.
  void Drain();
  // How to trust the `listen` address; "" if it has a certificate of the site's.
  std::string Fingerprint() const { return team_tls_ ? team_tls_->OwnFingerprint() : ""; }

 private:
  Service(StateFolder state, Config config, int port, const Hold& hold, auth::Tokens tokens,
          std::unique_ptr<store::Store> store, std::unique_ptr<Watcher> watcher,
          std::string supervisor_program, std::string authority_pem);

  StatusOr<rpc::Caller> CallerOf(std::string_view token);
  StatusOr<rpc::Caller> Authenticate(std::string_view authorization);
  StatusOr<rpc::Caller> Admit(const Route& route, const http::Request& request);
  static Status MayDeleteKey(const rpc::Caller& caller, const auth::ServiceAccountKeys::Key& key);
  StatusOr<StringMap> EnvironmentOf(const rpc::Caller& caller);
  // The same with the credentials that came with the request.
  StatusOr<StringMap> WholeEnvironmentOf(const rpc::Caller& caller);
  tuning::Parts TuningParts();
  rpc::MethodTable MakeMethods();
  std::vector<Route> MakeRoutes();
  http::Response Answer(const http::Request& request);
  StatusOr<jobs::JobSnapshot> SnapshotOf(const Json& body);
  StatusOr<http::Response> WatchJob(const http::Request& request);
  http::Response ReportHealth();
  StatusOr<Json> CollectGarbage(const http::Request& request);
  Figures Measure();
  Json DescribeCaller(const rpc::Caller& caller) const;
  Json DescribeRules() const;
  Json DescribeSelf();

  const StateFolder state_;
  const Config config_;
  const int port_;
  const std::string supervisor_program_;
  const std::string authority_pem_;
  const Nanos start_time_ = NowNanos();
  std::atomic<Nanos> last_busy_ = start_time_;
  std::atomic<int> requests_under_way_ = 0;
  std::atomic<int64_t> refused_tokens_ = 0;
  std::unique_ptr<TeamTls> team_tls_;
  const Hold hold_;

  // Each part uses only those above it.
  const auth::Tokens tokens_;
  auth::ServiceAccountKeys keys_{state_};
  const std::unique_ptr<store::Store> store_;
  const std::unique_ptr<Watcher> watcher_;
  WriterProbe writer_probe_{store_.get()};
  auth::ShellSecrets shell_secrets_{state_};
  const jobs::JobSecrets job_secrets_{state_};
  Executors executors_;
  const machines::MachineService machines_;
  projects::Projects projects_;
  storage::Buckets buckets_;
  const storage::PublicBuckets public_buckets_;
  storage::StorageApi storage_;
  const spec::MachineTable machine_table_;
  const jobs::Machine machine_;
  const jobs::JobPaths paths_{state_};
  jobs::JobEvents job_events_;
  operations::Events operation_events_{store_.get()};
  const jobs::GangPlanner planner_;
  experiments::Tracker tracker_;
  jobs::Reconciler reconciler_;
  jobs::JobService jobs_;
  jobs::ShellRoute shells_;
  executor::AgentRoutes agent_routes_{state_.Attempts(), state_.Programs()};
  tuning::TuningService tuning_;
  const tuning::AllJobs all_jobs_;
  models::Registry registry_;
  models::BatchService batch_predictions_;
  models::EndpointService endpoints_;
  const tasks::TaskRunner task_runner_;
  const pipelines::PipelineService pipeline_jobs_;
  schedules::ScheduleService schedules_;
  training::Follower pipelines_;
  console::Console console_;
  const rpc::MethodTable methods_;
  rpc::RestGateway rest_;
  rpc::GrpcGateway grpc_;
  const std::vector<Route> routes_ = MakeRoutes();
  Frontend frontend_;
};

}  // namespace shunter::server
