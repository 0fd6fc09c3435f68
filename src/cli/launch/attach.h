#pragma once

#include "api/spec/job_file.h"
#include "cli/context.h"
#include "client/submission.h"

namespace shunter::cli {

// Gives the job the label that asks for terminals, or removes one that a copied job has. The error
// says why this job cannot be attached to.
Status MarkAttached(const Context& context, bool is_attached, spec::JobDraft& draft);

// As Follow(), but once the primary's command starts it has this terminal. Returns the exit status.
StatusOr<int> FollowAttached(Context& context, const client::Submitted& submitted);

}  // namespace shunter::cli
