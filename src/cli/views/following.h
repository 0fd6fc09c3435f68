#pragma once

#include "cli/context.h"
#include "client/submission.h"

namespace shunter::cli {

// From here on the first Ctrl-C is kept for Follow(), which cancels the job; the second leaves.
void CatchInterrupts();
bool WasInterrupted();

// Shows a job's output until it ends, and then how it ended. Returns the exit status.
StatusOr<int> Follow(Context& context, const client::Submitted& submitted, bool quiet);
// The same from where an earlier watch stopped. `owner` is as in Submitted. If `is_shown` is
// given, it picks the lines of a custom job.
StatusOr<int> FollowFrom(Context& context, client::JobClient::Progress progress,
                         const std::string& owner = "", bool quiet = false,
                         const std::function<bool(const client::LogLine&)>& is_shown = nullptr);

}  // namespace shunter::cli
