#include "api/spec/check_rental.h"

#include <algorithm>
#include <array>

#include "api/resource/fields.h"
#include "api/spec/nas_shape.h"
#include "api/spec/vertex_images.h"

namespace shunter::spec {
namespace {

using vertex::Scheduling;

constexpr Nanos kLongestFlexStart = 7 * kDay;

bool IsReserved(const vertex::MachineSpec& machine) {
  const auto type = machine.reservation_affinity().reservation_affinity_type();
  return type == vertex::ReservationAffinity::ANY_RESERVATION ||
         type == vertex::ReservationAffinity::SPECIFIC_RESERVATION;
}

// Compute Engine has these only as Spot or flex-start machines.
bool IsPartOfH100Machine(const vertex::MachineSpec& machine) {
  return machine.machine_type().starts_with("a3-highgpu-") &&
         machine.machine_type() != "a3-highgpu-8g";
}

bool SpansTpuHosts(const vertex::MachineSpec& machine) {
  constexpr int kCoresOfOneHost = 8;
  if (!WantsTpu(machine)) return false;
  if (machine.machine_type() == "cloud-tpu") return machine.accelerator_count() > kCoresOfOneHost;
  return machine.machine_type().ends_with("-4t") && machine.tpu_topology() != "2x2" &&
         machine.tpu_topology() != "2x2x1";
}

void CheckFlexStart(const vertex::CustomJobSpec& spec, const Site& site) {
  // Google adds new GPUs to its list, so only those that are older than the list are refused.
  constexpr std::array kTooOld = {vertex::NVIDIA_TESLA_P4, vertex::NVIDIA_TESLA_P100,
                                  vertex::NVIDIA_TESLA_T4, vertex::NVIDIA_TESLA_V100};
  const auto& pools = spec.worker_pool_specs();
  if (pools.empty()) return;
  const Site strategy = site.Field("scheduling").Field("strategy");
  const vertex::MachineSpec& first = pools[0].machine_spec();
  if (!WantsTpu(first) &&
      (GpusOf(first) == 0 || std::ranges::count(kTooOld, first.accelerator_type()) > 0)) {
    strategy.Error(
        "is FLEX_START, which Vertex offers for L4, A100, H100, H200 and B200 GPUs. Ask for one "
        "of those, or remove it.");
  }
  if (resource::FromDuration(spec.scheduling().timeout()) > kLongestFlexStart) {
    site.Field("scheduling")
        .Field("timeout")
        .Error("is over 7 days, which is Vertex's limit with FLEX_START. Shorten it.");
  }
  for (int i = 1; i < pools.size(); ++i) {
    const vertex::MachineSpec& other = pools[i].machine_spec();
    if (pools[i].replica_count() == 0 || (other.machine_type() == first.machine_type() &&
                                          other.accelerator_type() == first.accelerator_type() &&
                                          other.accelerator_count() == first.accelerator_count()))
      continue;
    site.Field("workerPoolSpecs")
        .Item(i)
        .Field("machineSpec")
        .Error("differs from the first pool's. With FLEX_START, Vertex needs them to be the same.");
  }
}

void CheckCapacity(const vertex::MachineSpec& machine, Scheduling::Strategy strategy,
                   const Site& site) {
  if (machine.accelerator_type() == vertex::NVIDIA_GB200 && !IsReserved(machine)) {
    site.Field("reservationAffinity")
        .Error("is missing, and Vertex has NVIDIA_GB200 only from a shared reservation. Name one.");
  }
  if (IsPartOfH100Machine(machine) && !IsReserved(machine) && strategy != Scheduling::SPOT &&
      strategy != Scheduling::FLEX_START) {
    site.Field("machineType")
        .Warn(
            "is {}, which Vertex may never provide on demand. Set scheduling.strategy to "
            "FLEX_START or SPOT.",
            machine.machine_type());
  }
  if (machine.accelerator_type() == vertex::NVIDIA_TESLA_P100)
    site.Field("acceleratorType").Note("is the P100, which Google no longer supports.");
  if (strategy == Scheduling::SPOT && SpansTpuHosts(machine)) {
    site.Error(
        "is a TPU pod, and Vertex has none with the strategy SPOT. Ask for one host, or remove "
        "the strategy.");
  }
}

void CheckPrebuiltImage(const vertex::WorkerPoolSpec& pool, const Site& pool_site) {
  const std::string& image = ImageOf(pool);
  if (!IsPrebuiltImage(image)) return;
  const Site site = pool.has_container_spec()
                        ? pool_site.Field("containerSpec").Field("imageUri")
                        : pool_site.Field("pythonPackageSpec").Field("executorImageUri");
  if (Contains(image, ":") && !image.ends_with(":latest")) {
    site.Error("is {}, but Vertex takes its prebuilt images only by the tag \"latest\". Use that.",
               Quoted(image));
  }
  const std::optional<PrebuiltImage> parts = PrebuiltImage::Parse(image);
  if (!parts) return;
  if (parts->IsWithdrawn()) {
    site.Note("is {}, whose availability Google has ended, so Vertex may refuse it.",
              Quoted(image));
  }
  if (WantsTpu(pool.machine_spec()) && parts->device != "tpu" && parts->device != "xla")
    site.Warn("is not made for TPUs, so at Vertex this one may be billed and unused.");
}

void CheckRentalOf(const vertex::CustomJobSpec& spec, JobDraft::Kind kind, const Site& site) {
  const Scheduling::Strategy strategy = spec.scheduling().strategy();
  if (strategy == Scheduling::FLEX_START) CheckFlexStart(spec, site);
  for (int i = 0; i < spec.worker_pool_specs_size(); ++i) {
    const vertex::WorkerPoolSpec& pool = spec.worker_pool_specs(i);
    if (pool.replica_count() == 0) continue;
    const Site pool_site = site.Field("workerPoolSpecs").Item(i);
    CheckCapacity(pool.machine_spec(), strategy, pool_site.Field("machineSpec"));
    // A legacy job does not name the image of its runtime, and at Vertex it gets another.
    if (kind != JobDraft::Kind::kLegacy || pool.has_container_spec())
      CheckPrebuiltImage(pool, pool_site);
  }
}

}  // namespace

void CheckRental(Destination destination, JobDraft& draft) {
  if (!draft.is_job) return;
  Diagnostics found;
  const Site top(&found, "");
  const auto specs = draft.job.Specs();
  for (size_t i = 0; i < specs.size(); ++i)
    CheckRentalOf(*specs[i], draft.kind,
                  top.Field(i == 0 ? std::string_view(draft.spec_field) : kTrainSpecField));
  if (destination == Destination::kOwnMachines)
    std::erase_if(found, [](const Diagnostic& one) { return one.severity != Severity::kError; });
  for (Diagnostic& one : found) {
    if (destination == Destination::kOwnMachines ||
        (destination == Destination::kVertex && one.severity == Severity::kNotice))
      one.severity = Severity::kWarning;
  }
  AddLocated(std::move(found), draft);
  std::ranges::stable_sort(draft.diagnostics, {}, &Diagnostic::line);
}

bool ChooseFlexStartIfNeeded(vertex::CustomJobSpec& spec) {
  if (spec.worker_pool_specs().empty() ||
      spec.scheduling().strategy() != Scheduling::STRATEGY_UNSPECIFIED)
    return false;
  const vertex::MachineSpec& machine = spec.worker_pool_specs(0).machine_spec();
  if (!IsPartOfH100Machine(machine) || IsReserved(machine)) return false;
  Diagnostics unmet;
  CheckFlexStart(spec, Site(&unmet, ""));
  if (unmet.empty()) spec.mutable_scheduling()->set_strategy(Scheduling::FLEX_START);
  return unmet.empty();
}

}  // namespace shunter::spec
