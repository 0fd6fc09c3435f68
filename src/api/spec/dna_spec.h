#pragma once

#include <string>
#include <string_view>

#include "api/spec/study_shape.h"
#include "base/status.h"

// PyGlove's search spaces, and the architectures that trainers take from them.
namespace shunter::spec {

// Reads a DNASpec as PyGlove 0.1 and later write it. A parameter's id is the decision's key in
// `--nas_params_str`, and its categories are the values there, as in "1/3 (64)". The error is a
// predicate, such as "is not JSON".
StatusOr<search::Space> ReadDnaSpec(std::string_view json);

// The value of `--nas_params_str`, in the order of the space.
std::string NasParamsOf(const TrialParameters& parameters);
// Its inverse. What is not a decision is left out.
TrialParameters ParseNasParams(std::string_view json);
// For people: each choice is only its literal, where it has one.
TrialParameters WithLiterals(TrialParameters parameters);

}  // namespace shunter::spec
