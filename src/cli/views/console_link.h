#pragma once

#include <string>

#include "cli/context.h"

namespace shunter::cli {

// Where the target's console shows the job `name`, or all jobs if that is empty. If it `signs_in`,
// it ends in a ticket that does so once.
StatusOr<std::string> ConsoleLinkOf(Context& context, const std::string& name, bool signs_in);

}  // namespace shunter::cli
