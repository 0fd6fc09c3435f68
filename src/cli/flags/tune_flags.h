#pragma once

#include <optional>
#include <string>

#include "api/spec/job_file.h"
#include "cli/command_line.h"

namespace shunter::cli {

// The flags that make a tuning job of any job, or change the one in a file.
struct TuneFlags {
  Strings parameters;
  Strings maximized;
  Strings minimized;
  Strings metric_patterns;
  std::optional<int64_t> trials;
  std::optional<int64_t> parallel;
  std::optional<int64_t> max_failed;
  std::string algorithm;
  std::string early_stopping;
  std::string seed;

  void DeclareOn(const Command& command);
  Status ApplyTo(spec::JobDraft& draft) const;
};

}  // namespace shunter::cli
