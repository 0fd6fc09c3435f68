#include "api/spec/engine_settings.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/accelerator_presets.h"
#include "api/spec/machine_table.h"
#include "base/gpu_names.h"
#include "net/socket.h"

namespace shunter::spec {
namespace {

void CheckPath(const std::string& path, const Site& site) {
  if (!path.empty() && !path.starts_with('/')) site.Error("must be an absolute path.");
}

void CheckChoice(const std::string& value, const Strings& choices, const Site& site) {
  if (!value.empty() && std::ranges::count(choices, value) == 0)
    site.Error("is {}, and must be {}.", Quoted(value), JoinAlternatives(choices));
}

// Each is one argument of a program, with no shell between.
void CheckOptions(const google::protobuf::RepeatedPtrField<std::string>& options,
                  const Site& site) {
  for (int i = 0; i < options.size(); ++i) {
    const std::string_view flag = Cut(options[i], "=").first;
    if (flag.starts_with('-') && Contains(flag, " ")) {
      site.Item(i).Error("is {}, but each item is one argument. Write --flag=value, or two items.",
                         Quoted(options[i]));
    } else if (i == 0 && !flag.starts_with('-')) {
      site.Item(i).Error("is {}, and must begin with a dash.", Quoted(options[i]));
    }
  }
}

// A rule that can match nothing is a misspelling, whose jobs would go to the wrong nodes.
void CheckPattern(const std::string& pattern, const Strings& names, const Site& site) {
  const auto matches = [&](const std::string& name) {
    return MatchesWildcard(ToLower(name), ToLower(pattern));
  };
  if (pattern.empty() || std::ranges::any_of(names, matches)) return;
  const std::optional<std::string> nearest = Nearest(pattern, names);
  site.Error("is {}, which matches none. {}", Quoted(pattern),
             nearest ? Format("Did you mean {}?", *nearest)
                     : Format("Write one like {}; * stands for any text.", names.at(1)));
}

void CheckRule(const Config::ResourceRule& rule, const Strings& machines, const Site& site) {
  constexpr double kMaxGb = 1e6;
  Strings accelerators = resource::ValueNames(vertex::AcceleratorType_descriptor());
  accelerators.insert(accelerators.end(), {"none", std::string(kAnyGpu)});
  if (const auto own = ParseAccelerator(rule.accelerator()); own.ok())
    accelerators.push_back(own->own_gpu);
  CheckPattern(rule.machine_type(), machines, site.Field("machineType"));
  CheckPattern(rule.accelerator(), accelerators, site.Field("accelerator"));
  if (rule.cpus() < 0) site.Field("cpus").Error("is negative.");
  const bool is_amount = rule.memory_gb() >= 0 && rule.memory_gb() <= kMaxGb;
  if (!is_amount) site.Field("memoryGb").Error("must be from 0 to a million gigabytes.");
  if (IsDigits(Split(rule.gres(), ':').back()) && Split(rule.gres(), ':').size() != 2)
    site.Field("gres").Error("must have no count, as in gpu:a100. The job's is added.");
  CheckOptions(rule.slurm_options(), site.Field("slurmOptions"));
}

void CheckRaySettings(const Config::Ray& ray, const Site& site) {
  if (!ray.address().empty() && !Endpoint::Parse(ray.address()).value_or(Endpoint()).IsComplete())
    site.Field("address").Error("must be the head's HOST:PORT, as `ray start` prints it.");
  if (ray.port() < 0 || ray.port() > UINT16_MAX) site.Field("port").Error("is no port.");
  const Nanos lost_after = resource::FromDuration(ray.lost_after());
  if (ray.has_lost_after() && (lost_after < 10 * kSecond || lost_after > kDay))
    site.Field("lostAfter").Error("must be from 10s to 86400s.");
}

}  // namespace

Status CheckExecutor(std::string_view name) {
  const Strings known = {std::string(kAutoExecutor),       std::string(kProcessExecutor),
                         std::string(kContainerExecutor),  std::string(kSlurmExecutor),
                         std::string(kKubernetesExecutor), std::string(kRayExecutor)};
  if (std::ranges::count(known, name) > 0) return OkStatus();
  return InvalidArgument("There is no executor {}. Choose {}.", Quoted(name),
                         JoinAlternatives(known));
}

bool IsCluster(const Config& config) {
  return config.executor() == kSlurmExecutor || config.executor() == kKubernetesExecutor ||
         config.executor() == kRayExecutor;
}

StatusOr<Endpoint> ParseListenAddress(std::string_view text) {
  const std::optional<Endpoint> address = Endpoint::Parse(text);
  if (address && address->port != 0) return *address;
  return InvalidArgument("{} is no address. Write HOST:PORT, or :PORT.", Quoted(text));
}

std::string TeamUrl(const std::string& listen) {
  StatusOr<Endpoint> address = ParseListenAddress(listen);
  if (!address.ok()) return "";
  std::string& host = address->host;
  if (host.empty() || host == "0.0.0.0" || host == "::") host = OwnHostName();
  return "https://" + address->Text();
}

StatusOr<Endpoint> ParseAdvertisedAddress(std::string_view text) {
  if (Contains(text, ":") || Contains(text, "/")) return ParseListenAddress(text);
  return Endpoint{.host = std::string(text)};
}

void CheckEngineSettings(const Config& config, const Site& top) {
  const auto expect = [&](const char* field, const Status& status) {
    if (!status.ok()) top.Field(field).Error("is wrong: {}", MessageOf(status));
  };
  if (!config.executor().empty()) expect("executor", CheckExecutor(config.executor()));
  if (!config.listen().empty()) expect("listen", ParseListenAddress(config.listen()).status());
  expect("advertise", ParseAdvertisedAddress(config.advertise()).status());
  CheckPath(config.shared(), top.Field("shared"));
  CheckPath(config.tls().certificate(), top.Field("tls").Field("certificate"));
  CheckPath(config.tls().key(), top.Field("tls").Field("key"));
  if (config.tls().certificate().empty() != config.tls().key().empty())
    top.Field("tls").Error("needs both a certificate and a key.");

  const Strings machines = config.resources().empty() ? Strings() : MachineTable(config).Names();
  for (int i = 0; i < config.resources_size(); ++i)
    CheckRule(config.resources(i), machines, top.Field("resources").Item(i));

  const Site container = top.Field("container");
  CheckChoice(config.container().engine(), {"podman", "docker"}, container.Field("engine"));
  CheckOptions(config.container().options(), container.Field("options"));

  const Site slurm = top.Field("slurm");
  CheckChoice(config.slurm().images(), {"apptainer", "pyxis"}, slurm.Field("images"));
  CheckOptions(config.slurm().options(), slurm.Field("options"));
  CheckPath(config.slurm().scratch(), slurm.Field("scratch"));
  if (resource::FromDuration(config.slurm().poll()) < kSecond)
    slurm.Field("poll").Error("must be 1s or more.");

  CheckRaySettings(config.ray(), top.Field("ray"));

  const Site cluster = top.Field("kubernetes");
  const Config::Kubernetes& kubernetes = config.kubernetes();
  CheckPath(kubernetes.kubeconfig(), cluster.Field("kubeconfig"));
  CheckPath(kubernetes.pod_template(), cluster.Field("podTemplate"));
  if (kubernetes.host_path() && !kubernetes.claim().empty())
    cluster.Field("hostPath").Error("cannot be given with a claim.");
  if (resource::FromDuration(kubernetes.start_deadline()) <= 0)
    cluster.Field("startDeadline").Error("must be more than 0s.");
}

}  // namespace shunter::spec
