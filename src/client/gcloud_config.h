#pragma once

#include <string>
#include <string_view>

namespace shunter::client {

std::string GcloudFolder();

// A property as `gcloud config get` finds it: in its CLOUDSDK_ variable, or else in the active
// configuration. "" if it is not set.
std::string GcloudProperty(std::string_view section, std::string_view name);

}  // namespace shunter::client
