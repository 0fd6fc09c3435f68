#pragma once

#include "api/spec/job_file.h"
#include "cli/context.h"
#include "client/launcher/inputs.h"

namespace shunter::cli {

enum class Attention : uint8_t {
  // Print the job's name and return.
  kLeave,
  // Show its output until it ends. The first Ctrl-C cancels it, and the second leaves at once.
  kFollow,
  kFollowQuietly,
  // As kFollow, with this terminal as the primary's, so that a debugger can be used.
  kAttach,
};

// Uploads the inputs and submits a checked job, or with --dry-run prints the request. For Google's
// service it first shows the job and asks. Returns the exit status.
StatusOr<int> Launch(Context& context, spec::JobDraft draft, const launcher::Inputs& inputs,
                     Attention attention);

// Shows `rows` about a request to Google and asks, and then makes the default bucket if the request
// needs it.
Status ApproveAtVertex(Context& context, std::vector<Strings> rows, const Json& request);

void ShowConsoleLink(Context& context, const std::string& name);

}  // namespace shunter::cli
