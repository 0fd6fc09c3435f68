#pragma once

#include "api/spec/any_job.h"

// Turns a job that has run into one that runs again.
namespace shunter::spec {

// The commit of the code that a job was submitted with, and whether that tree had changes.
inline constexpr std::string_view kCommitLabel = "git_commit";
inline constexpr std::string_view kDirtyLabel = "git_dirty";

// The copy starts from nothing. If shunter or a recipe chose the job's output folder, or the job is
// a trial, the copy gets a new one, in its arguments and variables too.
void StartAfresh(AnyJob& job);

// The copy keeps the output folder, and its replicas find the working files of the job's.
void CarryOn(AnyJob& job);

// For a job file. Each run of one whose output folder shunter chose gets a new folder.
void RenewGeneratedOutput(AnyJob& job);

// For the custom job of a trial of the job named `search`, before StartAfresh() or CarryOn().
void MarkAsTrialOf(const std::string& search, const vertex::StudySpec& study, AnyJob& job);

// For a copy that runs whatever code is in its folder by then.
void ForgetRevision(AnyJob& job);

}  // namespace shunter::spec
