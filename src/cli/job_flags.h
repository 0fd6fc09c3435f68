#pragma once

#include <optional>
#include <string>

#include "cli/command_line.h"
#include "cli/tune_flags.h"
#include "proto/config.pb.h"
#include "spec/job_file.h"

namespace shunter::cli {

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
  std::string network;
  TuneFlags tune;

  void DeclareOn(const Command& command);
};

// Each applies the flags and checks the result. Mistakes in the job are in the draft; an error is
// one in the flags, or a file that cannot be read. The path `-` is standard input.
StatusOr<spec::JobDraft> DraftFromFile(const std::string& path, const JobFlags& flags,
                                       const Config& config);
// The command runs in the current folder, and has an output folder in the default bucket.
StatusOr<spec::JobDraft> DraftFromCommand(const Strings& command, const JobFlags& flags,
                                          const Config& config);

// To standard error. Notices are left out unless `with_notices`.
void ShowDiagnostics(const spec::JobDraft& draft, std::string_view source, bool with_notices);

}  // namespace shunter::cli
