#pragma once

#include <functional>

#include "google/cloud/aiplatform/v1/vizier_service.pb.h"
#include "services/studies/study_state.h"

// What Vizier's requests do to a study and its trials. Nothing here does any I/O, and after an
// error nothing is to be stored.
namespace shunter::studies {

// Needs the study's trials. Those that it makes or changes go into `changed`, by index.
// `is_callers` tells whose a running trial is, since two members may give the same client id.
StatusOr<vertex::SuggestTrialsResponse> Suggest(
    const vertex::SuggestTrialsRequest& request, const vertex::Study& study, StudyState& state,
    std::vector<size_t>& changed, const std::function<bool(const vertex::Trial&)>& is_callers);
// A trial of the caller's own: finished if it has a result, and otherwise next to be handed out.
StatusOr<vertex::Trial> AddOwnTrial(const vertex::Trial& given, StudyState& state);

Status AddMeasurement(const vertex::Measurement& measurement, StudyState& state,
                      vertex::Trial& trial);
Status Complete(const vertex::CompleteTrialRequest& request, const StudyState& state,
                vertex::Trial& trial);
// FAILED_PRECONDITION for a trial that has ended.
Status CheckOpen(const vertex::Trial& trial);

}  // namespace shunter::studies
