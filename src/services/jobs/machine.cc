#include "services/jobs/machine.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "api/resource/fields.h"
#include "api/spec/accelerator_presets.h"
#include "api/spec/any_job.h"
#include "api/spec/config.h"
#include "api/spec/ignored_fields.h"
#include "api/spec/owners.h"
#include "api/spec/priority.h"
#include "base/file.h"
#include "base/gpu_names.h"
#include "services/jobs/lifecycle.h"
#include "services/jobs/resources.h"
#include "services/jobs/roster.h"
#include "services/scheduler/state.h"

namespace shunter::jobs {
namespace {

int64_t InstalledMemoryMib() { return (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) >> 20U; }

std::string LabelOn(const vertex::CustomJob& job, std::string_view name) {
  const auto label = job.labels().find(std::string(name));
  return label == job.labels().end() ? "" : label->second;
}

// One for each half gigabyte of memory. A cluster has a queue of its own.
int DefaultReplicaLimit(const Config& config) {
  constexpr int64_t kMin = 16;
  constexpr int64_t kMax = 1000;
  constexpr int kOnCluster = 100'000;
  if (spec::IsCluster(config)) return kOnCluster;
  return static_cast<int>(std::clamp(InstalledMemoryMib() / 512, kMin, kMax));
}

// The one card that all of the job's GPUs are to be, or "".
std::string CardOf(const vertex::CustomJobSpec& spec) {
  std::set<std::string> names;
  for (const vertex::WorkerPoolSpec& pool : spec.worker_pool_specs())
    names.insert(spec::AcceleratorNameOf(pool));
  names.erase("");
  return names.size() == 1 && IsCardName(*names.begin()) ? *names.begin() : "";
}

// Google's images are many gigabytes, and the SDK names one for a plain script, as Kubeflow's names
// a stock image for a plain function.
bool HasStandIn(const vertex::WorkerPoolSpec& pool) {
  return spec::IsPrebuiltImage(spec::ImageOf(pool)) || spec::StockImageOf(pool);
}

}  // namespace

Machine::Machine(Config config, GpuInventory gpus, Containers containers)
    : config_(std::move(config)), gpus_(std::move(gpus)), containers_(std::move(containers)) {
  if (config_.max_replicas() == 0) config_.set_max_replicas(DefaultReplicaLimit(config_));
  if (!config_.has_memory_gb())
    config_.set_memory_gb(static_cast<double>(InstalledMemoryMib()) / 1024);
  if (IsCluster()) config_.set_memory_gb(0);
}

scheduler::Capacity Machine::Capacity() const {
  return {.replicas = config_.max_replicas(),
          .memory_mib = std::llround(config_.memory_gb() * 1024),
          .hosts = {{.gpus = gpus_.Ids()}}};
}

int64_t Machine::SpareMemoryMib() const {
  if (config_.memory_gb() == 0) return INT64_MAX;
  const std::string text = ReadFile("/proc/meminfo").value_or("");
  const auto kib = ParseInt(Trim(Cut(Cut(text, "MemAvailable:").second, "kB").first));
  // The kernel begins to swap before all of that is gone.
  const int64_t reserve = std::min<int64_t>(InstalledMemoryMib() / 20, 2048);
  return kib ? (*kib / 1024) - reserve : INT64_MAX;
}

// Vertex has no machine under 14 GB, so one of its smallest says nothing of what a job needs. Nor
// does the size of one that comes with its accelerators.
int64_t Machine::PromisedMemoryMib(const vertex::CustomJob& job,
                                   const vertex::WorkerPoolSpec& pool) const {
  constexpr int64_t kSmallestMachines = int64_t{16} * 1024;
  if (config_.memory_gb() == 0 || spec::IsReducerPool(pool)) return 0;
  const node::Resources machine = ResourcesOf(pool, /*is_named=*/false, config_);
  const bool is_by_rule = machine.memory_is_limit;
  const bool is_chosen = machine.memory_mib > kSmallestMachines && machine.accelerator.empty() &&
                         job.labels().count(std::string(spec::kAnyMachineLabel)) == 0;
  return is_by_rule || is_chosen ? machine.memory_mib : 0;
}

scheduler::Request Machine::RequestOf(const vertex::CustomJob& job) const {
  scheduler::Request request{
      .demand = DemandFor(job.job_spec()),
      .member = spec::OwnerOf(job),
      .priority = spec::ParsePriority(LabelOn(job, spec::kPriorityLabel)).value_or(0),
      .is_spot = job.job_spec().scheduling().strategy() == vertex::Scheduling::SPOT,
      .length = scheduler::EndOf(TimeoutOf(job), StopGrace())};
  for (const vertex::WorkerPoolSpec& pool : job.job_spec().worker_pool_specs())
    request.demand.memory_mib += pool.replica_count() * PromisedMemoryMib(job, pool);
  return request;
}

scheduler::Demand Machine::DemandFor(const vertex::CustomJobSpec& spec) const {
  scheduler::Demand demand = DemandOf(spec);
  const std::string card = CardOf(spec);
  Strings whole;
  for (const OfferedGpu& gpu : gpus_.gpus) {
    if (!gpu.is_slice) whole.push_back(gpu.id);
    if (!gpu.is_slice && NamesCard(gpu.model, card)) demand.among.push_back(gpu.id);
  }
  // A process can use only one slice, and NCCL cannot join them.
  if (demand.among.empty() && demand.gpus > 1 && demand.gpus <= std::ssize(whole))
    demand.among = whole;
  return demand;
}

Status Machine::CheckFits(const vertex::CustomJobSpec& spec) const {
  const int replicas = DemandOf(spec).replicas;
  if (replicas > config_.max_replicas()) {
    return InvalidArgument(
        "The job has {} replicas, and this service runs at most {} at once. Use fewer, or raise "
        "maxReplicas in the configuration.",
        replicas, config_.max_replicas());
  }
  if (const int gpus = scheduler::Scale(Capacity()).GpusOf(DemandOf(spec));
      MaxGpusOfMember() > 0 && gpus > MaxGpusOfMember() &&
      spec.scheduling().strategy() != vertex::Scheduling::SPOT) {
    return InvalidArgument(
        "The job takes {} GPUs, and this service gives a member at most {} (maxGpusPerMember). Ask "
        "for fewer, or use idle ones with --set scheduling.strategy=SPOT.",
        gpus, MaxGpusOfMember());
  }
  if (const size_t all = replicas + ReducersOf(spec).size(); all > node::kMaxReplicas)
    return InvalidArgument("A job has 1 to {} replicas; this one has {}.", node::kMaxReplicas, all);
  for (const vertex::WorkerPoolSpec& pool : spec.worker_pool_specs()) {
    const std::string folder = spec::VariableOf(pool, spec::kWorkingFolderVariable);
    if (!folder.empty() && !folder.starts_with('/') && !folder.starts_with("$("))
      return InvalidArgument("{} is {}, which is not an absolute path.",
                             spec::kWorkingFolderVariable, Quoted(folder));
  }
  if (const std::string shortfall = Shortfall(spec); config_.strict() && !shortfall.empty()) {
    return InvalidArgument("{}. Ask for less, or run the service without --strict.", shortfall);
  }
  return SharesFor(spec).status();
}

bool Machine::RunsAsImage(const vertex::WorkerPoolSpec& pool) const {
  const std::string& image = spec::ImageOf(pool);
  const Config::ImageRule* rule = RuleFor(image);
  if (config_.executor() == spec::kProcessExecutor || IsRay() ||
      (rule != nullptr && !rule->use().empty()))
    return false;
  const bool replaced = rule != nullptr && !rule->image().empty();
  if (image == spec::kHostImage && !replaced) return false;
  if (config_.executor() != spec::kAutoExecutor) return true;
  return containers_.installed && (replaced || !HasStandIn(pool) || containers_.have(image));
}

StatusOr<std::map<int, Software>> Machine::SoftwareByPool(const vertex::CustomJobSpec& spec) const {
  std::map<int, Software> software;
  for (const Member& member : RosterOf(spec)) {
    if (software.contains(member.pool)) continue;
    ASSIGN_OR_RETURN(software[member.pool], SoftwareFor(spec.worker_pool_specs(member.pool)));
    if (!IsCluster() && software[member.pool].image.empty() != software[0].image.empty()) {
      return FailedPrecondition(
          "Of the pools 0 and {}, one runs in a container and one on this machine's own software, "
          "and such replicas share no network. Give both an image, or neither.",
          member.pool);
    }
  }
  return software;
}

StatusOr<Software> Machine::SoftwareFor(const vertex::WorkerPoolSpec& pool) const {
  const std::string& image = spec::ImageOf(pool);
  if (!RunsAsImage(pool)) return OwnSoftwareFor(pool);
  Software software{
      .image = image,
      .uses_entrypoint = pool.has_container_spec() && pool.container_spec().command().empty(),
      .command = spec::CommandOf(pool)};
  const Config::ImageRule* rule = RuleFor(image);
  if (rule == nullptr) return software;
  if (!rule->image().empty()) software.image = rule->image();
  software.working_folder = rule->workdir();
  if (software.uses_entrypoint && !rule->entrypoint().empty()) {
    software.uses_entrypoint = false;
    software.command.insert(software.command.begin(), rule->entrypoint().begin(),
                            rule->entrypoint().end());
  }
  return software;
}

node::Resources Machine::ResourcesFor(const vertex::CustomJob& job,
                                      const vertex::WorkerPoolSpec& pool) const {
  const bool is_named = job.labels().count(std::string(spec::kAnyMachineLabel)) == 0;
  return ResourcesOf(pool, is_named, config_);
}

Nanos Machine::StopGrace() const { return resource::FromDuration(config_.stop_grace()); }

StatusOr<Software> Machine::OwnSoftwareFor(const vertex::WorkerPoolSpec& pool) const {
  const std::string& image = spec::ImageOf(pool);
  const Config::ImageRule* rule = RuleFor(image);
  if (config_.executor() == spec::kKubernetesExecutor) {
    return FailedPrecondition(
        "On Kubernetes every replica needs an image, and {} stands for a machine's own software. "
        "Name one (--image), or give it one with a rule such as `{{match: host, image: "
        "python:3.12}}` under `images` in {}.",
        Quoted(image), spec::ConfigPath());
  }
  const bool is_unknown =
      (rule == nullptr || rule->use().empty()) && image != spec::kHostImage && !HasStandIn(pool);
  if (is_unknown && IsRay()) {
    return FailedPrecondition(
        "On Ray a replica runs its machine's own software, so it cannot run the image {}. Set the "
        "image to \"host\" (--image host), or map it to host or to a virtual environment under "
        "`images` in {}.",
        Quoted(image), spec::ConfigPath());
  }
  if (is_unknown) {
    return FailedPrecondition(
        "This service runs processes, not containers, so it cannot run the image {}. {} Or, to use "
        "this machine's own software, set the image to \"host\" (--image host), or map it to host "
        "or to a virtual environment under `images` in {}.",
        Quoted(image),
        config_.executor() == spec::kAutoExecutor
            ? "Install podman or docker, and run `shunter stop`."
            : "Start it with --executor container.",
        spec::ConfigPath());
  }
  Software software{.command = spec::CommandOf(pool)};
  if (rule == nullptr || rule->use().empty()) software.stock = spec::StockImageOf(pool);
  // A stock image has no entry point, so its arguments are a command.
  const bool is_whole = software.stock && !software.command.empty();
  if (pool.has_container_spec() && pool.container_spec().command().empty() && !is_whole) {
    if (rule == nullptr || rule->entrypoint().empty()) {
      return FailedPrecondition(
          "The image {} is run as this machine's own software, which has no entry point. Give the "
          "program in containerSpec.command, or as `entrypoint` in the image's rule in {}.",
          Quoted(image), spec::ConfigPath());
    }
    software.command.insert(software.command.begin(), rule->entrypoint().begin(),
                            rule->entrypoint().end());
  }
  if (rule != nullptr && pool.has_container_spec()) software.working_folder = rule->workdir();
  if (rule == nullptr || rule->use().empty() || rule->use() == spec::kHostImage) return software;
  if (!IsFolder(rule->use() + "/bin")) {
    return FailedPrecondition(
        "The configuration maps the image {} to {}, which is not a virtual environment.",
        Quoted(image), rule->use());
  }
  software.environment = rule->use();
  return software;
}

Strings Machine::NoticesFor(const vertex::CustomJob& job) const {
  const vertex::CustomJobSpec& spec = job.job_spec();
  Strings notices;
  if (const std::string shortfall = Shortfall(spec); !shortfall.empty()) {
    notices.push_back(shortfall + ", so it runs on what there is.");
  }
  if (HasGpus() && DemandOf(spec).gpus == 0 && notices.empty()) {
    notices.push_back(
        Format("The job asks for no GPU, so it sees none, although this machine has {}. Add "
               "--accelerator 1 "
               "to give each replica one.",
               gpus_.gpus.size()));
  }
  for (const vertex::WorkerPoolSpec& pool : spec.worker_pool_specs()) {
    const std::string& image = spec::ImageOf(pool);
    std::string notice;
    if (spec::IsReducerPool(pool)) {
      if (pool.replica_count() > kMaxReducers) {
        notice = Format("Only {} of the {} reducers are started, which is the limit.", kMaxReducers,
                        pool.replica_count());
      }
    } else if (HasStandIn(pool) && RuleFor(image) == nullptr && !RunsAsImage(pool)) {
      notice = Format(
          "The image {} is run as this machine's own software, whose packages may differ.{}", image,
          containers_.installed && config_.executor() == spec::kAutoExecutor
              ? " Pull it, and it is run itself."
              : "");
    }
    if (!notice.empty() && pool.replica_count() > 0 && std::ranges::count(notices, notice) == 0)
      notices.push_back(notice);
  }
  if (const Strings fields = IgnoredHere(spec::IgnoredFieldsOf(job)); !fields.empty())
    notices.push_back(spec::NoticeOfIgnored(fields));
  return notices;
}

Strings Machine::IgnoredHere(Strings fields) const {
  if (IsRay()) std::erase(fields, "persistentResourceId");
  return fields;
}

const Config::ImageRule* Machine::RuleFor(const std::string& image) const {
  const auto found = std::ranges::find_if(
      config_.images(), [&](const auto& rule) { return MatchesWildcard(image, rule.match()); });
  return found == config_.images().end() ? nullptr : &*found;
}

std::string Machine::Shortfall(const vertex::CustomJobSpec& spec) const {
  if (IsCluster()) return "";
  if (std::ranges::any_of(spec.worker_pool_specs(),
                          [](const auto& pool) { return spec::WantsTpu(pool.machine_spec()); })) {
    return "The job asks for a TPU, and this service has none";
  }
  const scheduler::Demand demand = DemandFor(spec);
  if (const std::string card = CardOf(spec); !card.empty() && gpus_.has_driver && HasGpus()) {
    Strings models;
    int matching = 0;
    for (const OfferedGpu& gpu : gpus_.gpus) {
      models.push_back(gpu.model.empty() ? gpu.id : gpu.model);
      matching += !gpu.is_slice && NamesCard(gpu.model, card) ? 1 : 0;
    }
    if (demand.gpus <= matching) return "";
    return Format("The job asks for {} of {}, and this machine's GPUs are {}", demand.gpus, card,
                  Join(models, ", "));
  }
  const int64_t slices = std::ranges::count(gpus_.gpus, true, &OfferedGpu::is_slice);
  const int64_t whole = std::ssize(gpus_.gpus) - slices;
  if (demand.gpus <= whole || (demand.gpus == 1 && slices > 0)) return "";
  return Format("The job asks for {}, and this machine has {}{}", Counted(demand.gpus, "GPU"),
                whole == 0 ? "none" : std::to_string(whole),
                slices == 0 ? "" : " beside MIG slices, which cannot work together");
}

}  // namespace shunter::jobs
