#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/spec/job_shape.h"

// Which training images Google serves, by its pages on prebuilt containers and JAX AI images.
namespace shunter::spec {

// The end of availability of the default images. A test fails from that day on: look the images up
// again, and move it.
inline constexpr std::string_view kDefaultImagesEnd = "2027-07-28";

// The image for code that names none. Nothing for a machine that none of Google's runs on.
std::optional<std::string> DefaultImageFor(const vertex::MachineSpec& machine,
                                           std::string_view region);

// A prebuilt image's name in its parts: `tf`, `gpu`, 2 and 17 for `.../tf-gpu.2-17.py310:latest`.
struct PrebuiltImage {
  static std::optional<PrebuiltImage> Parse(std::string_view image);

  // Whether Google is known to have ended its availability.
  bool IsWithdrawn() const;

  std::string framework;
  std::string device;
  std::pair<int, int> version;
};

}  // namespace shunter::spec
