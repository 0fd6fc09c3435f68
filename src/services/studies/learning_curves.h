#pragma once

#include "search/curve.h"
#include "services/studies/study_state.h"

// A study's measurements as the learning curves that the optimisers model.
namespace shunter::studies {

// What `trial` has measured so far of the metric with that index in spec::MetricsOf().
search::Curve CurveOf(const StudyState& state, size_t metric, const vertex::Trial& trial);

// Adds the trials that have succeeded since the last call to `state.curves`. If there are any, it
// forecasts the stopped trials anew. It needs all of the study's trials.
void UpdateCurves(StudyState& state);

// Whether the trial's last measurement is a predicted one.
bool HasPrediction(const StudyState& state, const vertex::Trial& trial);

}  // namespace shunter::studies
