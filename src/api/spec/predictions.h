#pragma once

#include "api/spec/study_shape.h"

// The convex rule gives a trial that it stops a predicted measurement. The API has no field that
// says so, and therefore that measurement has a further metric, `shunter_predicted`.
namespace shunter::spec {

void MarkAsPredicted(vertex::Measurement& measurement);
bool IsPredicted(const vertex::Measurement& measurement);

// The trial's result, or else the last measurement that is not predicted. It may be empty.
const vertex::Measurement& LatestMeasured(const vertex::Trial& trial);

}  // namespace shunter::spec
