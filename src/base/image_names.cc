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

}  // namespace shunter
