#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proto/records.pb.h"
#include "spec/any_job.h"
#include "studies/book.h"

// What the end of a trial's custom job means for the trial, and for the tuning job. Nothing here
// does any I/O.
namespace shunter::tuning {

// Ends `trial`, whose custom job has ended, and sets the book's verdict if that is one failure too
// many.
void Conclude(const vertex::HyperparameterTuningJob& job, const vertex::CustomJob& custom,
              const TrialReports& reports, std::string_view unreadable_line, studies::Book& book,
              vertex::Trial& trial);

// How a job ends that has no trial left to run.
JobRun::Verdict FinalVerdict(const studies::Book& book);

}  // namespace shunter::tuning
