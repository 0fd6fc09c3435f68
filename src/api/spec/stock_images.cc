#include "api/spec/stock_images.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/image_names.h"

namespace shunter::spec {
namespace {

// Also in the form ["apt-get", "install"] of a Python function.
bool InstallsSystemPackages(const std::string& command) {
  static const RE2 kInstall(
      R"(\b(apk|apt|apt-get|dnf|microdnf|yum)["',\s]+(-[\w=-]+["',\s]+)*(add|install|update|upgrade)\b)");
  // Kubeflow's compiler writes this for an image that has no way to get pip.
  return RE2::PartialMatch(ReplaceAll(command, "|| apt-get install python3-pip", ""), kInstall);
}

}  // namespace

bool IsOfPipeline(const vertex::WorkerPoolSpec& pool) {
  return !VariableOf(pool, kRunLabelsVariable).empty();
}

std::optional<StockImage> StockImage::Parse(const std::string& image) {
  static const RE2 kOfficial(
      R"((?:(?:docker\.io|mirror\.gcr\.io|public\.ecr\.aws/docker)/library|ghcr\.io/containerd)/(\w+))");
  static const RE2 kRedHats(R"(registry\.access\.redhat\.com/ubi\d+/python-3(\d+)(?:-minimal)?)");
  static const RE2 kVersionTag(R"((3\.\d+)(?:[.a-z-].*)?)");
  const ImageName name = ImageName::Parse(image);
  if (std::string minor; RE2::FullMatch(name.Path(), kRedHats, &minor))
    return StockImage{.has_python = true, .python_version = "3." + minor};

  std::string repository;
  if (!RE2::FullMatch(name.Path(), kOfficial, &repository)) return std::nullopt;
  if (repository == "python" && !name.tag.starts_with('2')) {
    StockImage stock{.has_python = true, .has_ash = Contains(name.tag, "alpine")};
    RE2::FullMatch(name.tag, kVersionTag, &stock.python_version);
    return stock;
  }
  if (repository == "debian" || repository == "ubuntu") return StockImage();
  const Strings with_ash = {"alpine", "bash", "busybox"};
  if (std::ranges::count(with_ash, repository) > 0) return StockImage{.has_ash = true};
  return std::nullopt;
}

std::optional<StockImage> StockImageOf(const vertex::WorkerPoolSpec& pool) {
  if (!pool.has_container_spec() || !IsOfPipeline(pool)) return std::nullopt;
  const std::optional<StockImage> stock = StockImage::Parse(ImageOf(pool));
  return stock && !InstallsSystemPackages(Join(CommandOf(pool), " ")) ? stock : std::nullopt;
}

}  // namespace shunter::spec
