#pragma once

#include <optional>
#include <string>

#include "api/pipeline/pipeline_file.h"
#include "cli/command_line.h"

namespace shunter::cli {

// The flags that only a pipeline takes.
struct PipelineFlags {
  // Only --param, unless `for_run`.
  void DeclareOn(const Command& command, bool for_run);
  // Writes them into `file.job`. Parameters are read by their types.
  Status ApplyTo(pipeline::PipelineFile& file) const;

  Strings parameters;
  bool no_cache = false;
  bool fail_fast = false;
  std::string experiment;
  std::string service_account;
};

// Nothing unless `path` is a regular file that holds a pipeline. Others can be read only once.
std::optional<pipeline::PipelineFile> ReadIfPipeline(const std::string& path);

// `given` names the flags on the command line. INVALID_ARGUMENT for one that is for the other kind.
Status CheckFlagsSuitPipeline(const Strings& given);
Status CheckFlagsSuitJob(const Strings& given);

// Checks the values in `file.job` as the service will. With `may_lack`, an input that has no value
// is worth only a notice, which is added to the file's diagnostics.
Status CheckRunInputs(pipeline::PipelineFile& file, bool may_lack);

}  // namespace shunter::cli
