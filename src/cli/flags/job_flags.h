#pragma once

#include <optional>
#include <string>

#include "api/spec/job_file.h"
#include "cli/command_line.h"
#include "cli/flags/tune_flags.h"

namespace shunter::cli {

inline constexpr std::string_view kDefaultMachine = "n1-standard-4";

// The flags that make a job, or change the one in a file.
struct JobFlags {
  Strings assignments;
  std::string name;
  std::optional<int64_t> workers;
  std::optional<int64_t> reducers;
  std::string machine_type;
  std::string accelerator;
  std::string image;
  std::string output;
  Strings env;
  Strings env_files;
  Strings secrets;
  std::string timeout;
  std::string priority;
  bool torchrun = false;
  std::string network;
  bool web_access = false;
  TuneFlags tune;

  void DeclareOn(const Command& command);
  // Without the flags of tuning.
  void DeclareUntunedOn(const Command& command);
  // All but `assignments`, which apply while a file is read.
  Status ApplyTo(spec::JobDraft& draft, const spec::MachineTable& machines) const;
};

}  // namespace shunter::cli
