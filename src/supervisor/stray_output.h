#pragma once

#include <optional>
#include <string>

namespace shunter::supervisor {

// Plain file calls take gs://b/x for the relative path gs:/b/x. This is where that lands.
std::string StrayOutputFolder(const std::string& working_folder);

// Moves such output to `rescue_folder` and returns a warning, or nothing if there is none.
std::optional<std::string> RescueStrayOutput(const std::string& replica,
                                             const std::string& working_folder,
                                             const std::string& rescue_folder);

}  // namespace shunter::supervisor
