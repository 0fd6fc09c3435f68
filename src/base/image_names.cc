#include "base/image_names.h"

#include "base/text.h"

namespace shunter {

std::string WithRegistry(const std::string& image) {
  if (!Contains(image, "/")) return "docker.io/library/" + image;
  const std::string_view first = Cut(image, "/").first;
  const bool is_host = first == "localhost" || Contains(first, ".") || Contains(first, ":");
  return is_host ? image : "docker.io/" + image;
}

bool IsOnLoopback(std::string_view image) {
  const std::string_view host = Cut(Cut(image, "/").first, ":").first;
  return Contains(image, "/") && (host == "localhost" || host == "127.0.0.1");
}

bool IsLocalOnly(std::string_view image) { return image.starts_with("localhost/"); }

ImageName ImageName::Parse(const std::string& image) {
  const std::string full = WithRegistry(image);
  const auto [tagged, digest] = Cut(full, "@");
  const auto [registry, rest] = Cut(tagged, "/");
  const auto [repository, tag] = Cut(rest, ":");
  const bool official = registry == "docker.io" && !Contains(repository, "/");
  return {.registry = std::string(registry),
          .repository = Format("{}{}", official ? "library/" : "", repository),
          .tag = tag.empty() ? "latest" : std::string(tag),
          .digest = std::string(digest)};
}

std::string ImageName::Path() const { return Format("{}/{}", registry, repository); }

}  // namespace shunter
