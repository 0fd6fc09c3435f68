#include "api/spec/legacy_machines.h"

#include <algorithm>
#include <array>

#include "api/resource/fields.h"

namespace shunter::spec {
namespace {

// By its number, since the name is deprecated.
constexpr auto kK80 = static_cast<vertex::AcceleratorType>(1);

struct LegacyType {
  std::string_view name;
  std::string_view machine;
  vertex::AcceleratorType accelerator = vertex::ACCELERATOR_TYPE_UNSPECIFIED;
  int count = 0;
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table.
constexpr auto kTypes = std::to_array<LegacyType>({
    {"standard", "n1-standard-4"},
    {"large_model", "n1-highmem-8"},
    // It had 8 CPUs, and Vertex's smallest of the family has 16.
    {"complex_model_s", "n1-highcpu-16"},
    {"complex_model_m", "n1-highcpu-16"},
    {"complex_model_l", "n1-highcpu-32"},
    {"standard_gpu", "n1-standard-8", kK80, 1},
    {"complex_model_m_gpu", "n1-standard-16", kK80, 4},
    {"complex_model_l_gpu", "n1-standard-32", kK80, 8},
    {"standard_p100", "n1-standard-8", vertex::NVIDIA_TESLA_P100, 1},
    {"complex_model_m_p100", "n1-standard-16", vertex::NVIDIA_TESLA_P100, 4},
    {"standard_v100", "n1-standard-8", vertex::NVIDIA_TESLA_V100, 1},
    {"large_model_v100", "n1-highmem-8", vertex::NVIDIA_TESLA_V100, 1},
    {"complex_model_m_v100", "n1-standard-16", vertex::NVIDIA_TESLA_V100, 4},
    {"complex_model_l_v100", "n1-standard-32", vertex::NVIDIA_TESLA_V100, 8},
    {"cloud_tpu", "cloud-tpu", vertex::TPU_V2, 8},
});
// NOLINTEND(modernize-use-designated-initializers)

}  // namespace

vertex::MachineSpec LegacyMachine(const std::string& type,
                                  const ml::ReplicaConfig::AcceleratorConfig& accelerator,
                                  const Site& site) {
  LegacyType chosen{.machine = type};
  if (const auto* known = std::ranges::find(kTypes, type, &LegacyType::name);
      known != kTypes.end()) {
    chosen = *known;
  } else if (!Contains(type, "-")) {
    Strings names;
    for (const LegacyType& other : kTypes) names.emplace_back(other.name);
    site.Error("is {}, which is neither a legacy type nor one such as n1-standard-4.{}",
               Quoted(type), resource::DidYouMean(type, names));
    chosen = kTypes[0];
  }
  if (accelerator.type() != 0 || accelerator.count() != 0) {
    // Vertex tells a pod by its count.
    vertex::AcceleratorType_Parse(
        ReplaceAll(ml::ReplicaConfig::AcceleratorConfig::Type_Name(accelerator.type()), "_POD", ""),
        &chosen.accelerator);
    chosen.count = static_cast<int>(std::clamp<int64_t>(accelerator.count(), -1, INT32_MAX));
    if (accelerator.type() == ml::ReplicaConfig::AcceleratorConfig::TPU_V4_POD)
      chosen.accelerator = vertex::TPU_V4_POD;
  }
  if (chosen.accelerator == kK80) {
    chosen.accelerator = chosen.count == 8 ? vertex::NVIDIA_TESLA_V100 : vertex::NVIDIA_TESLA_T4;
    site.Note("has the K80, which is retired, so it gets {} instead.",
              vertex::AcceleratorType_Name(chosen.accelerator));
  }
  vertex::MachineSpec machine;
  machine.set_machine_type(std::string(chosen.machine));
  machine.set_accelerator_type(chosen.accelerator);
  machine.set_accelerator_count(chosen.count);
  return machine;
}

bool IsRuntimeAtLeast(const std::string& version, int64_t major, int64_t minor) {
  const auto [first, second] = Cut(version, ".");
  return std::pair(ParseInt(first).value_or(0), ParseInt(second).value_or(0)) >=
         std::pair(major, minor);
}

std::string RuntimeImage(const std::string& version, const vertex::MachineSpec& machine) {
  // Vertex's images begin at TensorFlow 1.15, and ML Engine's runtimes end at 2.11.
  std::string release = IsRuntimeAtLeast(version, 2, 1) ? ReplaceAll(version, ".", "-") : "1-15";
  if (version.empty()) release = "2-11";
  const std::string name = WantsTpu(machine)
                               ? "tf-tpu.2-15.cp310"
                               : Format("tf-{}.{}", GpusOf(machine) > 0 ? "gpu" : "cpu", release);
  return Format("us-docker.pkg.dev/vertex-ai/training/{}:latest", name);
}

}  // namespace shunter::spec
