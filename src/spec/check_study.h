#pragma once

#include "spec/any_job.h"
#include "spec/diagnostic.h"
#include "spec/study_shape.h"

namespace shunter::spec {

Diagnostics CheckStudy(const vertex::Study& study);
// What a tuning job has that a custom job has not: its study and its counts.
Diagnostics CheckTuning(const vertex::HyperparameterTuningJob& job);

// Whether a key of a line in a metric file is one of the format's own, and so not a metric.
bool IsReportField(std::string_view key);

}  // namespace shunter::spec
