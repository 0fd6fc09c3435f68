#pragma once

#include <string>
#include <vector>

#include "api/spec/study_shape.h"
#include "base/clock.h"

// How a trial's measurements become its result.
namespace shunter::studies {

// Whether `one` comes before `other`: by step, and then by time.
bool IsEarlier(const vertex::Measurement& one, const vertex::Measurement& other);

// By the study's measurementSelectionType, from measurements in the order in which they were made.
// A metric that the chosen one lacks takes its latest earlier value, or else its next.
vertex::Measurement SelectFinal(const vertex::StudySpec& spec,
                                const std::vector<vertex::Measurement>& measurements);

// The ids of the study's metrics that have no value in `measurement`, each in quotes.
Strings MissingMetrics(const vertex::StudySpec& spec, const vertex::Measurement& measurement);
// `Its metric "x" is nan at step 3.`, or "" if none of the study's is like that.
std::string WhyNotFinite(const vertex::StudySpec& spec, const vertex::Measurement& measurement);

void Succeed(vertex::Trial& trial, vertex::Measurement final_measurement, Nanos now);
void GiveUp(vertex::Trial& trial, const std::string& reason, Nanos now);

}  // namespace shunter::studies
