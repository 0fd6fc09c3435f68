#include <unistd.h>

#include "api/auth/tokens.h"
#include "api/spec/config.h"
#include "api/spec/engine_settings.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "client/local_service.h"
#include "server/daemon.h"
#include "server/ray_nodes.h"
#include "services/machines/joining.h"

namespace shunter::cli {
namespace {

struct ServeFlags {
  std::string executor;
  std::string shared;
  std::string listen;
  std::string certificate;
  std::string key;
  std::string network;
  std::string gpus;
  std::optional<int64_t> port;
  std::optional<int64_t> max_replicas;
  bool strict = false;
  bool trust_members = false;
  bool on_demand = false;
};

StatusOr<Config> ServiceConfig(const ServeFlags& flags) {
  if (!flags.executor.empty()) RETURN_IF_ERROR(spec::CheckExecutor(flags.executor));
  if (flags.port > UINT16_MAX) return InvalidArgument("--port must be at most {}.", UINT16_MAX);
  ASSIGN_OR_RETURN(Config config, spec::LoadConfig());
  if (Config::Network network{}; Config::Network_Parse(ToUpper(flags.network), &network)) {
    config.set_network(network);
  } else if (!flags.network.empty()) {
    return InvalidArgument("--network must be auto or host, not {}.", Quoted(flags.network));
  }
  if (!flags.shared.empty()) config.set_shared(AbsolutePath(flags.shared));
  if (!flags.listen.empty()) config.set_listen(flags.listen);
  if (flags.certificate.empty() != flags.key.empty())
    return InvalidArgument("Give both --tls-cert and --tls-key, or neither.");
  if (!flags.certificate.empty()) {
    if (config.listen().empty()) return InvalidArgument("--tls-cert goes with --listen.");
    config.mutable_tls()->set_certificate(AbsolutePath(flags.certificate));
    config.mutable_tls()->set_key(AbsolutePath(flags.key));
  }
  if (flags.trust_members) config.mutable_members()->set_trust(true);
  if (flags.strict) config.set_strict(true);
  if (flags.max_replicas) config.set_max_replicas(static_cast<int32_t>(*flags.max_replicas));
  if (!flags.gpus.empty()) {
    const Strings gpus = Split(flags.gpus, ',');
    config.mutable_gpus()->Assign(gpus.begin(), gpus.end());
  }
  return config;
}

void OfferToJoin(const StateFolder& state, const Config& config, const std::string& fingerprint) {
  const executor::RayFolder folder(state);
  if (!executor::FindRayNode(folder)) return;
  const StatusOr<std::string> line = machines::JoinLine(folder, config.listen(), fingerprint);
  if (!line.ok()) return;
  Notice("To add a machine, run this on it within an hour. `shunter machines add` prints another.");
  Notice("  " + *line);
}

Status RunService(const Context& context, const ServeFlags& flags) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  RETURN_IF_ERROR(context.RequireLocal());
  ASSIGN_OR_RETURN(const Config config, ServiceConfig(flags));
  const auto on_ready = [&](int port, const std::string& fingerprint) {
    if (flags.on_demand) close(client::kReadyFd);
    Notice(Format("{} Serving {} on http://127.0.0.1:{}", FormatTimestamp(NowNanos()),
                  context.State().Path(), port));
    if (!flags.on_demand && executor::FindRayNode(executor::RayFolder(context.State()))) {
      if (const Status gcsfuse = server::CheckGcsfuse(); !gcsfuse.ok()) Warning(MessageOf(gcsfuse));
    }
    if (config.listen().empty()) return;
    Notice(Format("{} Serving the team on {}{}", FormatTimestamp(NowNanos()),
                  spec::TeamUrl(config.listen()),
                  fingerprint.empty() ? "" : " with the fingerprint " + fingerprint));
    if (!flags.on_demand) OfferToJoin(context.State(), config, fingerprint);
  };
  return server::RunDaemon(context.State(), config,
                           {.port = static_cast<int>(flags.port.value_or(0)),
                            .on_demand = flags.on_demand,
                            .executor = flags.executor,
                            .on_ready = on_ready});
}

StatusOr<int> Serve(Context& context, const ServeFlags& flags) {
  if (flags.on_demand && fork() > 0) _exit(kExitSuccess);
  Status failure = RunService(context, flags);
  if (flags.on_demand) WriteAll(client::kReadyFd, MessageOf(failure)).IgnoreError();
  return failure;
}

// Unlike Context::Connect(), this never starts the service.
StatusOr<Json> AskService(const StateFolder& state, Nanos patience) {
  ASSIGN_OR_RETURN(const auth::Tokens tokens, auth::Tokens::Load(state.Token()));
  const Nanos deadline = NowNanos() + patience;
  const auto answer =
      client::LocalConnection(state, tokens.Secret())
          .Send({.url = "/shunter/v1/status", .give_up = [&] { return NowNanos() > deadline; }});
  if (absl::IsCancelled(answer.status())) {
    return Unavailable("The service does not answer. `shunter stop` ends it; its jobs go on.");
  }
  return answer.ok() ? ParseJsonObject(answer->body) : answer.status();
}

StatusOr<Json> AskTeam(Context& context) {
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  return connection->Call("GET", "/shunter/v1/status");
}

std::vector<Strings> StatusRows(const Json& status) {
  const auto number = [&](const char* key) { return std::to_string(JsonInt(status, key)); };
  std::vector<Strings> rows = {{"service", Format("running, version {}, pid {}",
                                                  JsonString(status, "version"), number("pid"))},
                               {"since", JsonString(status, "startTime")}};
  for (const char* key : {"url", "listen", "fingerprint", "state", "shared", "executor"}) {
    const std::string value = JsonString(status, key);
    if (!value.empty() && value != rows.back()[1]) rows.push_back({key, value});
  }
  const Json& outages = JsonField(status, "outages");
  for (const auto& engine : outages.items())
    rows.push_back({"outage", Format("{}: {}", engine.key(), JsonString(outages, engine.key()))});
  rows.push_back({"live jobs", number("liveJobs")});
  rows.push_back({"replica limit", number("maxReplicas")});
  rows.push_back({"GPUs", std::to_string(JsonField(status, "gpus").size())});
  return rows;
}

StatusOr<int> ShowStatus(Context& context) {
  if (context.IsVertex()) return context.RequireLocal();
  const StateFolder& state = context.State();
  if (context.IsLocal() && !client::FindService(state)) {
    RETURN_IF_ERROR(
        Print(context.Flags().json
                  ? DumpJson({{"running", false}, {"pid", nullptr}, {"state", state.Path()}}, 2)
                  : Format("No service is running on {}. A command that needs it starts it.",
                           state.Path())));
    return kExitFailure;
  }
  ASSIGN_OR_RETURN(Json status,
                   context.IsLocal() ? AskService(state, 10 * kSecond) : AskTeam(context));
  status["running"] = true;
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(status, 2))
                                       : PrintTable(StatusRows(status)));
  return kExitSuccess;
}

StatusOr<int> Stop(Context& context) {
  RETURN_IF_ERROR(context.RefuseDryRun());
  RETURN_IF_ERROR(context.RequireLocal());
  const StateFolder& state = context.State();
  RETURN_IF_ERROR(RemoveTree(state.PinMark()));
  const std::optional<pid_t> pid = client::FindService(state);
  if (!pid) {
    // A service that was killed has left its head running.
    if (PathsIn(state.Attempts()).empty())
      RETURN_IF_ERROR(executor::StopRayHead(executor::RayFolder(state)));
    Notice("No service is running.");
    return kExitSuccess;
  }
  const bool jobs_live = JsonInt(AskService(state, 2 * kSecond).value_or(Json()), "liveJobs") > 0;
  RETURN_IF_ERROR(client::StopService(*pid));
  Notice(
      jobs_live
          ? "The service has stopped. Its running jobs go on, and the next service takes them over."
          : "The service has stopped.");
  return kExitSuccess;
}

}  // namespace

void AddServiceCommands(const Command& top) {
  const Command serve = top.Subcommand("serve", "Run the service in the foreground");
  auto flags = std::make_shared<ServeFlags>();
  serve.Add("--executor", flags->executor, "How replicas run (default: the last choice, or auto)",
            "auto|process|container|slurm|kubernetes|ray");
  serve.Add("--shared", flags->shared,
            "Keep buckets and logs here, where a cluster's nodes see them", "DIR");
  serve.Add("--listen", flags->listen, "Also serve other machines, with TLS", "[HOST]:PORT");
  serve.Add("--tls-cert", flags->certificate, "The certificate for --listen (default: its own)",
            "FILE");
  serve.Add("--tls-key", flags->key, "Its key", "FILE");
  serve.Add("--port", flags->port, 0, "The port on 127.0.0.1 (default: the last one, or any)");
  serve.Add("--network", flags->network, "host keeps distributed jobs on the machine's network",
            "auto|host");
  serve.Add("--max-replicas", flags->max_replicas, 1, "Replicas that may run at once");
  serve.Add("--gpus", flags->gpus, "The GPUs to hand out, as in 0,1", "LIST");
  serve.Add("--strict", flags->strict, "Refuse jobs that ask for accelerators this machine lacks");
  serve.Add("--trust-members", flags->trust_members,
            "Run members' jobs even on a machine that cannot isolate them");
  serve.Hidden("--on-demand", flags->on_demand);
  serve.Runs([flags](Context& context) { return Serve(context, *flags); });

  top.Subcommand("status", "Show the service's health; exit 1 if it is not running")
      .Runs(ShowStatus);
  top.Subcommand("stop", "End the service; running jobs go on").Runs(Stop);
}

}  // namespace shunter::cli
