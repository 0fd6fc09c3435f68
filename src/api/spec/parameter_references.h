#pragma once

#include <string_view>
#include <vector>

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"

// In a tuning job's command, arguments and variables, `$(NAME)` stands for a parameter's value.
namespace shunter::spec {

struct Reference {
  // All of it, with the `$` that escapes it. Both views point into the text that was searched.
  std::string_view text;
  std::string_view name;

  // `$$(NAME)` stands for the text `$(NAME)`.
  bool IsEscaped() const { return text.starts_with("$$"); }
};

// Every `$(NAME)` whose name holds no white space, whatever it names.
std::vector<Reference> ReferencesIn(std::string_view text);

// The ids of all of a study's parameters, conditional ones too.
Strings ParameterIdsOf(const vertex::StudySpec& study);
// Those of `ids` that the pool refers to. Its trials do not get them as flags.
Strings PlacedParameters(const vertex::WorkerPoolSpec& pool, const Strings& ids);

// The id of the trial that a custom job runs, which ends its display name.
std::string TrialIdOf(const vertex::CustomJob& trial_job);

// Reports each reference that seems to be meant for a parameter and names none.
Diagnostics FindMistypedReferences(const AnyJob& job, std::string_view spec_field);

}  // namespace shunter::spec
