#include "client/launcher/default_images.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "api/spec/vertex_images.h"
#include "client/launcher/packages.h"

namespace shunter::launcher {
namespace {

bool Lists(const Strings& specifiers, std::string_view name) {
  return std::ranges::count(specifiers, name, CanonicalName) > 0;
}

// As Docker Hub names it. The oldest come with Python 2 unless they are told otherwise.
std::string TensorFlowImage(const spec::PrebuiltImage& runtime) {
  const auto [major, minor] = runtime.version;
  return Format("tensorflow/tensorflow:{}.{}.{}{}{}", major, minor, major == 1 ? 5 : 0,
                runtime.device == "gpu" ? "-gpu" : "",
                runtime.version < std::pair(2, 2) ? "-py3" : "");
}

}  // namespace

Strings FrameworksIn(const Members& files) {
  static const RE2 kImport(
      R"((?m)(?:^|;)[ \t]*(?:from[ \t]+|import[ \t]+(?:[\w. ]+,[ \t]*)*?)(torch|torchvision|tensorflow|jax)\b)",
      RE2::Latin1);
  std::set<std::string> found;
  for (const Member& file : files) {
    if (!file.name.ends_with(".py")) continue;
    const std::string text = file.path.empty() ? file.text : ReadText(file.path).value_or("");
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, kImport, &name);) found.insert(name);
  }
  return {found.begin(), found.end()};
}

StatusOr<Strings> AddUnlistedPyTorch(const Strings& frameworks, Requirements& requirements,
                                     Inputs& inputs) {
  Strings listed = requirements.specifiers;
  for (const Pin& pin : requirements.pins) listed.push_back(pin.package);
  // Each version of torchvision needs one version of torch, which may not be the one listed.
  const bool lists_torch = Lists(listed, "torch");
  Strings uris;
  for (const std::string& name : frameworks) {
    if (!name.starts_with("torch") || Lists(listed, name)) continue;
    if (lists_torch || Lists(requirements.constraints, name)) {
      RETURN_IF_ERROR(requirements.AddSpecifier(name));
    } else {
      ASSIGN_OR_RETURN(uris.emplace_back(), AddInstalled(name, inputs));
    }
  }
  return uris;
}

Status ChooseImages(const Strings& frameworks, std::string_view region, spec::AnyJob& job) {
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (pool.python_package_spec().executor_image_uri() != kImageToChoose) continue;
    const std::optional<std::string> image = spec::DefaultImageFor(pool.machine_spec(), region);
    if (!image) {
      return InvalidArgument(
          "{} has an Arm processor, and Google has no training image for it. Name one with "
          "--image.",
          pool.machine_spec().machine_type());
    }
    if (spec::WantsTpu(pool.machine_spec()) && !frameworks.empty() && !Lists(frameworks, "jax")) {
      return InvalidArgument(
          "The code imports {0}, and Google's one current image for TPUs is for JAX, so the TPU "
          "would be billed and unused. Name an image that has {0} for TPUs with --image.",
          frameworks.front());
    }
    pool.mutable_python_package_spec()->set_executor_image_uri(*image);
  }
  return OkStatus();
}

Status ReplaceRuntimeImages(spec::AnyJob& job, Inputs& inputs) {
  constexpr std::pair kFirstWithNewPython(2, 7);
  std::set<std::string> chosen;
  for (vertex::WorkerPoolSpec& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    const auto runtime =
        spec::PrebuiltImage::Parse(pool.python_package_spec().executor_image_uri());
    if (!runtime) continue;
    const bool has_launchers_packages = std::ranges::any_of(
        pool.python_package_spec().package_uris(),
        [](const std::string& uri) { return Contains(uri, "/shunter/packages/"); });
    if (runtime->device == "tpu" ||
        (has_launchers_packages && runtime->version < kFirstWithNewPython)) {
      return InvalidArgument(
          "Google has withdrawn {}, which runtimeVersion stands for, and TensorFlow's own image of "
          "that version {}. Name an image with --image.",
          spec::ImageOf(pool),
          runtime->device == "tpu" ? "cannot use a TPU" : "has a Python older than 3.7");
    }
    const std::string image = *chosen.insert(TensorFlowImage(*runtime)).first;
    pool.mutable_python_package_spec()->set_executor_image_uri(image);
    InstallByCommand({"cloudml-hypertune", "google-cloud-storage", "pandas", "scikit-learn"}, pool);
  }
  for (const std::string& image : chosen) {
    inputs.Warnings().push_back(
        Format("Google has withdrawn the image that runtimeVersion stands for, so the job gets {}. "
               "--image names another.",
               image));
  }
  return OkStatus();
}

}  // namespace shunter::launcher
