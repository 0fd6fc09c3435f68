// What the service tells of itself: its health, its figures and its status.

#include <unistd.h>

#include "base/version.h"
#include "server/method_rules.h"
#include "server/ray_nodes.h"
#include "server/service.h"

namespace shunter::server {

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
  health.Update(CheckLoop("pipeline jobs", pipeline_jobs_.Runs().StalledFor(), kLongWork));
  health.Update(CheckLoop("models", registry_.StalledFor(), kLongWork));
  health.Update(CheckLoop("batch predictions", batch_predictions_.StalledFor(), kLongWork));
  health.Update(CheckLoop("endpoints", endpoints_.StalledFor(), kLongWork));
  health.Update(CheckLoop("schedules", schedules_.Active().StalledFor(), kLongWork));
  health.Update(CheckLoop("experiments", tracker_.StalledFor(), kLongWork));
  return http::JsonResponse({{"status", health.ok() ? "ok" : MessageOf(health)}},
                            health.ok() ? 200 : 503);
}

Figures Service::Measure() {
  return {.executor = config_.executor(),
          .start_time = start_time_,
          .jobs = reconciler_.Queue().CountByState(),
          .tuning_jobs = tuning_.Searches().Count(),
          .pipeline_jobs = pipeline_jobs_.Runs().Count(),
          .model_transfers = registry_.LiveTransferCount(),
          .deployed_models = endpoints_.DeploymentCount(),
          .refused_tokens = refused_tokens_,
          .engines = executors_.All().CheckHealth(),
          .folders = {{"state", state_.Path()}, {"shared", state_.Shared()}}};
}

Json Service::DescribeCaller(const rpc::Caller& caller) const {
  return {
      {"name", caller.member}, {"admin", caller.IsAdministrator()}, {"authority", authority_pem_}};
}

Json Service::DescribeRules() const {
  Json routes = Json::object();
  for (const Route& route : routes_) routes[route.rule.name] = NameOf(route.rule.allowed);
  return {{"methods", DescribeMethodRules(methods_)}, {"routes", routes}};
}

Json Service::DescribeSelf() {
  Json outages = Json::object();
  for (const auto& [name, health] : executors_.All().CheckHealth()) {
    if (!health.outage.ok()) outages[name] = MessageOf(health.outage);
  }
  scheduler::Capacity capacity = machine_.Capacity();
  if (executors_.Ray() != nullptr) capacity.hosts = HostsOf(executors_.Ray()->Machines());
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
          {"liveJobs", LiveJobCount()},
          {"maxReplicas", capacity.replicas},
          {"gpus", capacity.Gpus()}};
}

}  // namespace shunter::server
