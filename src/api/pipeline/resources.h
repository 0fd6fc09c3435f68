#pragma once

#include <string_view>

#include "base/status.h"

// The quantities in a container's resources, once their placeholders are expanded. Each error
// continues a sentence about the field.
namespace shunter::pipeline {

// "2", "0.5" or "500m", in cores.
StatusOr<double> ParseCpus(std::string_view text);
// "16G", "512Mi" or a number of bytes, in bytes.
StatusOr<double> ParseMemory(std::string_view text);
StatusOr<int> ParseAcceleratorCount(std::string_view text);

}  // namespace shunter::pipeline
