#include "api/spec/vertex_images.h"

#include <re2/re2.h>

#include <map>

namespace shunter::spec {

std::optional<std::string> DefaultImageFor(const vertex::MachineSpec& machine,
                                           std::string_view region) {
  // Its processor is an Arm.
  if (machine.accelerator_type() == vertex::NVIDIA_GB200) return std::nullopt;
  if (WantsTpu(machine)) return "us-docker.pkg.dev/cloud-tpu-images/jax-ai-image/tpu:latest";
  const std::string_view continent = Cut(region, "-").first;
  // Ray's are the only prebuilt training images that are still available.
  return Format("{}-docker.pkg.dev/vertex-ai/training/ray-{}.2-47.py311:latest",
                continent == "europe" || continent == "asia" ? continent : "us",
                GpusOf(machine) > 0 ? "gpu" : "cpu");
}

std::optional<PrebuiltImage> PrebuiltImage::Parse(std::string_view image) {
  static const RE2 kName(R"(/training/([a-z-]+?)-(cpu|gpu|xla|tpu)\.(\d{1,4})-(\d{1,4}))");
  PrebuiltImage parts;
  if (!IsPrebuiltImage(image) ||
      !RE2::PartialMatch(std::string(image), kName, &parts.framework, &parts.device,
                         &parts.version.first, &parts.version.second))
    return std::nullopt;
  return parts;
}

bool PrebuiltImage::IsWithdrawn() const {
  static const std::map<std::string, std::pair<int, int>> kLastWithdrawn = {
      {"pytorch", {2, 4}}, {"ray", {2, 33}}, {"scikit-learn", {0, 23}},
      {"sklearn", {1, 6}}, {"tf", {2, 17}},  {"xgboost", {2, 1}}};
  const auto last = kLastWithdrawn.find(framework);
  return last != kLastWithdrawn.end() && version <= last->second;
}

}  // namespace shunter::spec
