#pragma once

#include "api/spec/diagnostic.h"
#include "api/spec/study_shape.h"

namespace shunter::spec {

// Metric and parameter ids alike.
void CheckId(const std::string& id, const Site& site);
// The parameters of a study, at `site`.
void CheckSpace(const vertex::StudySpec& spec, const Site& site);

}  // namespace shunter::spec
