#pragma once

#include "services/tasks/launcher_call.h"

// Google's components for training, and the one for mail.
namespace shunter::tasks {

StatusOr<Launch> PrepareCustomJob(const LauncherCall& call);
Status StartTuningJob(const LauncherCall& call, const AlsoStore& also);
// No mail is sent.
StatusOr<Launch> PrepareEmail(const LauncherCall& call);

}  // namespace shunter::tasks
