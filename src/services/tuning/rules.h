#pragma once

#include <vector>

#include "api/spec/any_job.h"
#include "proto/records.pb.h"
#include "services/studies/study_state.h"

// What the end of a trial's custom job means for the trial, and for the tuning job. Nothing here
// does any I/O.
namespace shunter::tuning {

// What was read of a trial whose custom job has ended. A text is "" if there is nothing to say.
struct Findings {
  const TrialReports* reports = nullptr;
  // The first line of its metric files that is not a report.
  std::string unreadable_line;
  // Why a pattern found no value in its output.
  std::string why_not_printed;
  // Why some of its event files may have been missed.
  std::string event_trouble;
  // Of the replica that failed, or else of the primary if nothing was reported.
  Strings last_lines;
};

// Ends `trial`, whose custom job has ended, and sets the study's verdict if that is one failure too
// many.
void Conclude(const vertex::HyperparameterTuningJob& job, const vertex::CustomJob& custom,
              const Findings& findings, studies::StudyState& state, vertex::Trial& trial);

// It ended for a reason that says nothing of its parameters.
bool WasInterrupted(const vertex::Trial& trial);

// Trials end in rounds of `round`. These are the indexes of the best `count` within the limits,
// among those of all the rounds that are complete.
std::vector<size_t> LeadersOfLastRound(const studies::StudyState& state, size_t round,
                                       size_t count);

// How a stage ends that has no trial left to run. `noun` is what to call its trials.
JobRun::Verdict FinalVerdict(const studies::StudyState& state, std::string_view noun);

}  // namespace shunter::tuning
