#pragma once

#include <vector>

#include "api/spec/any_job.h"
#include "proto/records.pb.h"
#include "services/studies/study_state.h"

// What the end of a trial's custom job means for the trial, and for the tuning job. Nothing here
// does any I/O.
namespace shunter::tuning {

// Ends `trial`, whose custom job has ended, and sets the study's verdict if that is one failure too
// many.
void Conclude(const vertex::HyperparameterTuningJob& job, const vertex::CustomJob& custom,
              const TrialReports& reports, std::string_view unreadable_line,
              studies::StudyState& state, vertex::Trial& trial);

// It ended for a reason that says nothing of its parameters.
bool WasInterrupted(const vertex::Trial& trial);

// Trials end in rounds of `round`. These are the indexes of the best `count` within the limits,
// among those of all the rounds that are complete.
std::vector<size_t> LeadersOfLastRound(const studies::StudyState& state, size_t round,
                                       size_t count);

// How a stage ends that has no trial left to run. `noun` is what to call its trials.
JobRun::Verdict FinalVerdict(const studies::StudyState& state, std::string_view noun);

}  // namespace shunter::tuning
