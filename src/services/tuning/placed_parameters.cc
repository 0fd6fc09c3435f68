#include "services/tuning/placed_parameters.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/spec/metric_patterns.h"
#include "api/spec/parameter_references.h"
#include "services/jobs/vertex_variables.h"

namespace shunter::tuning {
namespace {

// By id. An inactive parameter has no value.
using ParameterValues = std::map<std::string, std::optional<std::string>, std::less<>>;

// Nothing if the text is to be left out. Variables are expanded later, so values are escaped.
std::optional<std::string> Filled(std::string_view text, const ParameterValues& values) {
  std::string filled;
  size_t done = 0;
  bool has_active = false;
  bool has_inactive = false;
  for (const spec::Reference& reference : spec::ReferencesIn(text)) {
    const auto value = values.find(reference.name);
    if (value == values.end() && !reference.IsEscaped()) continue;
    const size_t start = reference.text.data() - text.data();
    filled += text.substr(done, start - done);
    done = start + reference.text.size();
    if (reference.IsEscaped()) {
      filled += jobs::EscapeReferences(reference.text.substr(1));
    } else {
      filled += jobs::EscapeReferences(value->second.value_or(""));
      (value->second ? has_active : has_inactive) = true;
    }
  }
  if (has_inactive && !has_active && std::ranges::none_of(text, absl::ascii_isspace))
    return std::nullopt;
  return filled.append(text.substr(done));
}

bool AwaitsValue(std::string_view word) {
  return word.starts_with('-') && word != "--" && word.find_first_of("=$") == std::string::npos &&
         !ParseDouble(word);
}

void FillWords(const ParameterValues& values,
               google::protobuf::RepeatedPtrField<std::string>& words) {
  Strings kept;
  for (int i = 0; i < words.size(); ++i) {
    if (std::optional<std::string> filled = Filled(words[i], values)) {
      kept.push_back(*std::move(filled));
    } else if (i > 0 && AwaitsValue(words[i - 1]) && words[i].starts_with("$(") &&
               words[i].ends_with(')')) {
      kept.pop_back();
    }
  }
  words.Assign(kept.begin(), kept.end());
}

}  // namespace

void PlaceParameters(const Strings& ids, const spec::TrialParameters& parameters,
                     vertex::WorkerPoolSpec& pool) {
  ParameterValues values;
  for (const std::string& id : ids) values.try_emplace(id);
  for (const vertex::Trial::Parameter& parameter : parameters)
    values[parameter.parameter_id()] = spec::ValueText(parameter.value());
  if (pool.has_container_spec())
    FillWords(values, *pool.mutable_container_spec()->mutable_command());
  FillWords(values, spec::MutableArgsOf(pool));
  auto& variables = spec::MutableEnvOf(pool);
  for (vertex::EnvVar& variable : variables) {
    if (variable.name() != spec::kMetricPatternsVariable)
      variable.set_value(Filled(variable.value(), values).value_or(""));
  }
  // Vertex has no empty variables.
  const auto emptied = std::ranges::remove(variables, "", &vertex::EnvVar::value);
  variables.erase(emptied.begin(), emptied.end());
}

}  // namespace shunter::tuning
