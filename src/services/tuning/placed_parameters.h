#pragma once

#include "api/spec/study_shape.h"

namespace shunter::tuning {

// Replaces each `$(ID)` in the pool's command, arguments and variables with that parameter's value.
// `ids` are all of the study's, and `parameters` those that are active in the trial.
//
// A word or a variable whose parameters are all inactive is left out, and so is the flag before a
// word that is nothing else. Where that would lose more, as in a script, the reference becomes "".
void PlaceParameters(const Strings& ids, const spec::TrialParameters& parameters,
                     vertex::WorkerPoolSpec& pool);

}  // namespace shunter::tuning
