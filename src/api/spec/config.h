#pragma once

#include <string>

#include "base/status.h"
#include "proto/config.pb.h"

namespace shunter::spec {

inline constexpr std::string_view kDefaultBucket = "local-bucket";

// SHUNTER_CONFIG, or shunter/config.yaml in the user's configuration folder.
std::string ConfigPath();

// Reads the configuration and fills in the defaults. The file may be missing, unless SHUNTER_CONFIG
// names it. The error lists every mistake with its line.
StatusOr<Config> LoadConfig();
StatusOr<Config> ParseConfig(std::string_view bytes, const std::string& file_name);

}  // namespace shunter::spec
