#pragma once

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"

namespace shunter::spec {

// A warning for each text in the job that looks left over from a template, such as <YOUR-REGION>,
// PROJECT_ID or ${NAME}. Each is named once.
Diagnostics FindPlaceholders(const AnyJob& job, std::string_view spec_field);

}  // namespace shunter::spec
