#include "server/executors.h"

#include <algorithm>

#include "api/auth/certificates.h"
#include "api/resource/fields.h"
#include "api/spec/typed_file.h"
#include "executor/container/container_engine.h"
#include "executor/kubernetes/contexts.h"
#include "executor/process/process_executor.h"
#include "executor/ray/ray_engine.h"
#include "executor/slurm/slurm_engine.h"
#include "net/acceptor.h"
#include "net/socket.h"
#include "server/frontend/frontend.h"
#include "server/ray_nodes.h"

namespace shunter::server {
namespace {

using executor::ContextRouter;
using executor::Engine;
using executor::EngineContext;

std::unique_ptr<Engine> MakeSlurm(const StateFolder& state, const Config::Slurm& site) {
  Strings options;
  if (!site.account().empty()) options.push_back("--account=" + site.account());
  if (!site.qos().empty()) options.push_back("--qos=" + site.qos());
  options.insert(options.end(), site.options().begin(), site.options().end());
  const executor::SlurmEngine::Options slurm{.partition = site.partition(),
                                             .options = options,
                                             .images = site.images(),
                                             .images_folder = state.Images(),
                                             .scratch = site.scratch(),
                                             .poll = resource::FromDuration(site.poll())};
  return std::make_unique<ContextRouter>(
      ContextRouter::Options{.folder = state.Contexts(),
                             .current = executor::SlurmEngine::CurrentContext,
                             .open = [slurm](const EngineContext& context) {
                               return std::make_unique<executor::SlurmEngine>(slurm, context);
                             }});
}

std::unique_ptr<Engine> MakeKubernetes(const StateFolder& state, const Config::Kubernetes& site,
                                       const std::string& service_id) {
  executor::KubernetesEngine::Options options{
      .kubeconfig = site.kubeconfig().empty() ? Strings() : Strings{site.kubeconfig()},
      .context = site.context(),
      .name_space = site.namespace_(),
      .service_id = service_id,
      .shared_folder = state.Shared(),
      .claim = site.claim(),
      .host_path = site.has_host_path() ? std::optional(site.host_path()) : std::nullopt,
      .pod_template = site.pod_template(),
      .queue = site.queue(),
      .start_deadline = resource::FromDuration(site.start_deadline()),
      .read_file = spec::ReadTypedFile};
  return executor::MakeKubernetesEngine(std::move(options), state.Contexts());
}

std::unique_ptr<Engine> MakeEngine(const std::string& name, const StateFolder& state,
                                   const Config& config, const std::string& service_id = "",
                                   executor::RayCluster* ray = nullptr) {
  if (name == spec::kRayExecutor) return std::make_unique<executor::RayEngine>(ray);
  if (name == spec::kSlurmExecutor) return MakeSlurm(state, config.slurm());
  if (name == spec::kKubernetesExecutor)
    return MakeKubernetes(state, config.kubernetes(), service_id);
  const Strings options(config.container().options().begin(), config.container().options().end());
  return std::make_unique<ContextRouter>(ContextRouter::Options{
      .folder = state.Contexts(),
      .current = [name] { return executor::ContainerTool::CurrentContext(name); },
      .open =
          [name, options](const EngineContext& context) {
            return std::make_unique<executor::ContainerEngine>(name, context, options);
          }});
}

std::unique_ptr<Engine> MakeChosenEngine(const StateFolder& state, const Config& config) {
  if (spec::IsCluster(config)) return MakeEngine(config.executor(), state, config);
  return MakeEngine(executor::InstalledEngines(config.container().engine()).First(), state, config);
}

// Agents that share no folder with the service know only the port that it had when they started.
StatusOr<Fd> ListenForReplicas(int asked_port, const std::string& address_file) {
  if (const auto last = Endpoint::Parse(ReadFile(address_file).value_or(""));
      asked_port == 0 && last) {
    StatusOr<Fd> listener = ListenOn({.port = last->port});
    if (listener.ok()) return listener;
    LogIfError(listener.status());
  }
  return ListenOn({.port = asked_port});
}

}  // namespace

std::string ChosenExecutor(const StateFolder& state, const Config& config,
                           const std::string& flag) {
  if (!flag.empty()) return flag;
  if (!config.executor().empty()) return config.executor();
  const std::string last = ReadFile(state.Executor()).value_or("");
  return spec::CheckExecutor(last).ok() ? last : std::string(spec::kAutoExecutor);
}

Status CheckEngineSetup(const StateFolder& state, const Config& config) {
  if (config.executor() == spec::kAutoExecutor || config.executor() == spec::kProcessExecutor)
    return OkStatus();
  const Status setup = MakeChosenEngine(state, config)->CheckSetup();
  if (setup.ok()) return OkStatus();
  return FailedPrecondition("The executor {} cannot be used. {}", config.executor(),
                            MessageOf(setup));
}

StatusOr<std::string> DescribeEngine(const StateFolder& state, const Config& config) {
  const std::unique_ptr<Engine> engine = MakeChosenEngine(state, config);
  RETURN_IF_ERROR(engine->CheckSetup());
  return engine->Describe();
}

Executors::Executors(Parts parts)
    : parts_(std::move(parts)),
      containers_(parts_.config.container().engine()),
      router_({.attempts_folder = parts_.state.Attempts(),
               .choose = [this](const node::Gang& gang) { return Choose(gang); },
               .open = [this](const std::string& engine) { return Open(engine); }},
              std::make_unique<executor::ProcessExecutor>(SiteOf("", parts_.state.Path()))) {}

executor::Site Executors::SiteOf(const std::string& engine, const std::string& endpoint) const {
  return {.attempts_folder = parts_.state.Attempts(),
          .common = {.engine = engine,
                     .program = parts_.supervisor_program,
                     .buckets_folder = parts_.state.Buckets(),
                     .environments_folder = parts_.state.Environments(),
                     .endpoint_folder = endpoint},
          .watcher = parts_.watcher,
          .on_change = parts_.on_change};
}

jobs::Containers Executors::OfThisMachine() {
  return {.installed = containers_.Any(),
          .have = [this](const std::string& image) { return containers_.Has(image); }};
}

std::string Executors::Name() const {
  if (parts_.config.executor() != spec::kAutoExecutor) return parts_.config.executor();
  return std::string(containers_.Any() ? spec::kContainerExecutor : spec::kProcessExecutor);
}

Status Executors::OpenRay() {
  // Jobs wait until the machines are known.
  parts_.on_hosts({});
  ASSIGN_OR_RETURN(ray_,
                   executor::RayCluster::Open({.folder = executor::RayFolder(parts_.state),
                                               .service_id = parts_.service_id,
                                               .address = parts_.config.ray().address(),
                                               .head = [this] { return OwnRayHead(parts_.config); },
                                               .on_machines =
                                                   [this](const executor::RayMachines& machines) {
                                                     parts_.on_hosts(HostsOf(machines));
                                                   }}));
  return OkStatus();
}

Status Executors::OpenChosen() {
  if (parts_.config.executor() == spec::kRayExecutor) RETURN_IF_ERROR(OpenRay());
  return spec::IsCluster(parts_.config) ? router_.Named(parts_.config.executor()).status()
                                        : OkStatus();
}

bool Executors::AreClearing() const {
  return std::ranges::any_of(router_.CheckHealth(), [](const auto& engine) {
    return engine.second.clearing > 0 && engine.second.outage.ok();
  });
}

std::string Executors::Choose(const node::Gang& gang) {
  if (spec::IsCluster(parts_.config)) return parts_.config.executor();
  if (gang.replicas.empty() || gang.replicas.front().image.empty()) return "";
  const auto with_gpu = std::ranges::find_if(
      gang.replicas, [](const node::Replica& replica) { return !replica.gpus.empty(); });
  return containers_.For(gang.replicas.front().image,
                         with_gpu == gang.replicas.end() ? "" : with_gpu->gpus.front());
}

StatusOr<std::unique_ptr<executor::EngineExecutor>> Executors::Open(
    const std::string& engine) const {
  const StateFolder& state = parts_.state;
  const std::string endpoint = Format("{}/{}", state.Endpoints(), engine);
  RETURN_IF_ERROR(OpenEndpoint(endpoint, engine == spec::kSlurmExecutor ||
                                             engine == spec::kKubernetesExecutor ||
                                             engine == spec::kRayExecutor));
  return std::make_unique<executor::EngineExecutor>(
      SiteOf(engine, endpoint),
      MakeEngine(engine, state, parts_.config, parts_.service_id, ray_.get()));
}

// Replicas are given the folder, not the socket, so they find the next service's too.
Status Executors::OpenEndpoint(const std::string& folder, bool remote) const {
  RETURN_IF_ERROR(MakeFolders(folder));
  std::vector<Fd> listeners;
  if (remote) {
    ASSIGN_OR_RETURN(Endpoint address, spec::ParseAdvertisedAddress(parts_.config.advertise()));
    const std::string address_file = JoinPath(folder, node::kEndpointAddress);
    ASSIGN_OR_RETURN(listeners.emplace_back(), ListenForReplicas(address.port, address_file));
    if (address.host.empty()) address.host = OwnAddress();
    address.port = LocalEndpoint(listeners.back().Get()).port;
    RETURN_IF_ERROR(ReplaceFile(address_file, address.Text(), Durability::kSurvivesProcess));
    ASSIGN_OR_RETURN(const auth::Certificates certificates,
                     auth::LoadCertificates(parts_.state.Certificates()));
    RETURN_IF_ERROR(ReplaceFile(JoinPath(folder, node::kEndpointAuthority),
                                certificates.authority_pem, Durability::kSurvivesProcess));
  } else {
    ASSIGN_OR_RETURN(listeners.emplace_back(),
                     ListenOnPath(Format("{}/{}", folder, node::kEndpointSocket)));
  }
  AcceptInBackground(std::move(listeners), Frontend::kMaxThreads,
                     remote ? parts_.serve_remote : parts_.serve_local);
  return OkStatus();
}

}  // namespace shunter::server
