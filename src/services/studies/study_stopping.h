#pragma once

#include <cstdint>
#include <string>

#include "services/studies/study_state.h"

namespace shunter::studies {

struct Allowance {
  // How many more trials may be made.
  size_t trials = SIZE_MAX;
  // If none, why: a clause such as "it has reached maxNumTrials".
  std::string reason;
  // Running trials are to be stopped too.
  bool interrupts = false;
};

// By the study's studyStoppingConfig.
Allowance AllowanceOf(const StudyState& state, Nanos create_time, Nanos now);

}  // namespace shunter::studies
