#pragma once

#include "api/pipeline/pipeline.h"
#include "api/pipeline/placeholders.h"
#include "google/cloud/aiplatform/v1/pipeline_job.pb.h"

// The values that a run and its tasks start with. Each set of them is a JSON object, by name. An
// optional parameter that has no value and no default is left out.
namespace shunter::pipeline {

using RuntimeConfig = google::cloud::aiplatform::v1::PipelineJob::RuntimeConfig;

// Conformed() to its definition's type, and one of its literals.
StatusOr<Json> Accepted(Json value, const ParameterDefinition& definition);
Status NoSuchParameter(const Pipeline& pipeline, std::string_view name);

// The pipeline's own parameters, from `parameter_values` or schema 2.0.0's `parameters`, with
// defaults and types applied and facts expanded. INVALID_ARGUMENT names what is unknown, missing or
// of a wrong type, also among `input_artifacts`.
StatusOr<Json> ResolveRunInputs(const Pipeline& pipeline, const RuntimeConfig& config,
                                const Facts& facts);

// A task's parameters. `found` has the values of those that come from the parent, a sibling's
// output or a final status, by the names in `task.parameters`; one that was never made is left out.
// This adds the constants, applies selectors, defaults and types, and expands the placeholders in
// constants and defaults that need no outputs. Inputs that `component` does not declare are kept.
StatusOr<Json> BindInputs(const Task& task, const Component& component, Json found,
                          const Facts& facts);

// What a task with a parameter iterator loops over, given the result of BindInputs(). Each item
// goes, as it is, into a copy of `inputs` under `iterator.item_input`.
StatusOr<Json> LoopItems(const Iterator& iterator, const Json& inputs);

// Schema 2.0.0's form of a value, such as {"intValue": "3"}, and the reverse.
Json TypedValue(const Json& value);
Json UntypedValue(const Json& typed);

}  // namespace shunter::pipeline
