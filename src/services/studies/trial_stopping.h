#pragma once

#include <vector>

#include "services/studies/learning_curves.h"
#include "services/studies/study_state.h"

// A study's rule for stopping trials early. With several objectives, it must hold for all.
namespace shunter::studies {

// If the rule says so, makes `trial` STOPPING and notes that in the study's run. Under the convex
// rule the trial also gains a predicted measurement, which never becomes its result.
bool StopIfLosing(StudyState& state, vertex::Trial& trial);
// The same whatever the rule, and with no prediction.
void Stop(StudyState& state, vertex::Trial& trial);

// For a trial that has reached its end after all.
void DropPrediction(StudyState& state, const vertex::Trial& trial);
// Whether a finished trial is to bring earlier predictions up to date.
bool RevisesPredictions(const vertex::StudySpec& spec);
// Does that for the newest of them, and returns the indexes of the trials that it changed.
std::vector<size_t> RevisePredictions(StudyState& state);

}  // namespace shunter::studies
