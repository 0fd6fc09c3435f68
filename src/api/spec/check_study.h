#pragma once

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"
#include "api/spec/study_shape.h"

namespace shunter::spec {

inline constexpr int kMaxTrials = 100'000;
inline constexpr int kMaxParallelTrials = 1000;

Diagnostics CheckStudy(const vertex::Study& study);
// What a tuning job has that a custom job has not: its study and its counts.
Diagnostics CheckTuning(const vertex::HyperparameterTuningJob& job);

// The parts of that which NAS jobs share. The first says whether `count` is from 1 to `most`.
bool CheckCount(int count, int most, const Site& site);
// How `total` trials compare with the size of the space.
void CheckCoverage(const search::Problem& problem, int total, const Site& site);
void CheckReportable(const std::string& metric_id, const Site& site);

// Whether a key of a line in a metric file is one of the format's own, and so not a metric.
bool IsReportField(std::string_view key);

}  // namespace shunter::spec
