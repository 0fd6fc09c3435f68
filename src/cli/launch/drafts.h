#pragma once

#include <string>

#include "api/spec/job_file.h"
#include "cli/flags/job_flags.h"
#include "proto/config.pb.h"

// Where a job's draft comes from. Mistakes in the job are in the draft; an error is one in the
// flags, or a file that cannot be read.
namespace shunter::cli {

// The path `-` is standard input.
StatusOr<spec::JobDraft> ReadDraft(const std::string& path, const JobFlags& flags);
// One replica of `task`, a pool's JSON, with an output folder of its own below `staging`.
spec::JobDraft NewDraft(const Json& task, const std::string& staging, const JobFlags& flags);

// The display name for a job that has none, from the name of its file or its code.
std::string DefaultNameFor(const std::string& path);

// Reads a file, applies the flags and checks the result.
StatusOr<spec::JobDraft> CheckedDraft(const std::string& path, const JobFlags& flags,
                                      const Config& config);

// To standard error. Notices are left out unless `with_notices`.
void ShowDiagnostics(const spec::Diagnostics& diagnostics, std::string_view source,
                     bool with_notices);

}  // namespace shunter::cli
