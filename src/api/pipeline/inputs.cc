#include "api/pipeline/inputs.h"

#include <algorithm>
#include <ranges>

namespace shunter::pipeline {
namespace {

Status About(std::string_view noun, std::string_view name, const Status& status) {
  return InvalidArgument("The {} {} {}", noun, Quoted(name), MessageOf(status));
}

// The compiler cannot know the type of a loop's item or of its fields, and schema 2.0.0 has only
// strings for lists and structs. So a value that fits by way of its text is taken.
StatusOr<Json> Coerced(const Json& value, ValueType type) {
  StatusOr<Json> conformed = Conformed(value, type);
  return conformed.ok() ? conformed : ParseValue(ValueText(value), type);
}

Json GivenParameters(const RuntimeConfig& config) {
  using google::cloud::aiplatform::v1::Value;
  Json given = Json::object();
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  for (const auto& [name, value] : config.parameters()) {
#pragma GCC diagnostic pop
    if (value.value_case() == Value::kIntValue) given[name] = value.int_value();
    if (value.value_case() == Value::kDoubleValue) given[name] = value.double_value();
    if (value.value_case() == Value::kStringValue) given[name] = value.string_value();
  }
  for (const auto& [name, value] : config.parameter_values()) given[name] = ToJson(value);
  return given;
}

Status CheckInputArtifacts(const ByName<ArtifactDefinition>& wanted, const RuntimeConfig& config) {
  for (const auto& [name, artifact] : config.input_artifacts()) {
    if (wanted.contains(name)) continue;
    return InvalidArgument("The pipeline has no input artifact {}. {}", Quoted(name),
                           Suggest(name, NamesOf(wanted)));
  }
  for (const auto& [name, definition] : wanted) {
    if (definition.optional || config.input_artifacts().contains(name)) continue;
    return InvalidArgument(
        "The pipeline needs the input artifact {}. Give the id of an artifact "
        "in the metadata store.",
        Quoted(name));
  }
  return OkStatus();
}

// Gives `values` the defaults that it lacks, and returns the names of those.
Strings AddDefaults(const ByName<ParameterDefinition>& definitions, Json& values) {
  Strings added;
  for (const auto& [name, definition] : definitions) {
    if (values.contains(name) || definition.default_value.is_null()) continue;
    values[name] = definition.default_value;
    added.push_back(name);
  }
  return added;
}

Status ApplyDefinitions(const Task& task, const Component& component, Json& values) {
  const bool is_dag = component.AsDag() != nullptr;
  for (const auto& [name, definition] : component.inputs.parameters) {
    // The types of what a loop or a branch merely passes on are the compiler's guesses.
    if (is_dag && IsPassedOn(name)) continue;
    if (!values.contains(name)) {
      if (definition.optional || (task.iterator && task.iterator->item_input == name)) continue;
      return InvalidArgument("The input {} has no value and no default.", Quoted(name));
    }
    StatusOr<Json> value = Coerced(values[name], definition.type);
    if (value.ok()) value = Accepted(*std::move(value), definition);
    if (!value.ok()) return About("input", name, value.status());
    values[name] = *std::move(value);
  }
  return OkStatus();
}

}  // namespace

StatusOr<Json> Accepted(Json value, const ParameterDefinition& definition) {
  ASSIGN_OR_RETURN(value, Conformed(std::move(value), definition.type));
  if (definition.literals.empty() || std::ranges::count(definition.literals, value) > 0)
    return value;
  constexpr size_t kMaxShown = 20;
  Strings choices;
  for (const Json& literal : definition.literals | std::views::take(kMaxShown))
    choices.push_back(Shown(literal));
  if (definition.literals.size() > kMaxShown) choices.emplace_back("another of its literals");
  return InvalidArgument("must be {}, but is {}.", JoinAlternatives(choices), Shown(value));
}

Status NoSuchParameter(const Pipeline& pipeline, std::string_view name) {
  return InvalidArgument("The pipeline has no parameter {}. {}", Quoted(name),
                         Suggest(name, NamesOf(pipeline.root.inputs.parameters)));
}

StatusOr<Json> ResolveRunInputs(const Pipeline& pipeline, const RuntimeConfig& config,
                                const Facts& facts) {
  const Definitions& inputs = pipeline.root.inputs;
  const Json given = GivenParameters(config);
  Json values = Json::object();
  for (const auto& [name, value] : given.items()) {
    if (!inputs.parameters.contains(name)) return NoSuchParameter(pipeline, name);
    if (!value.is_null()) values[name] = value;
  }
  AddDefaults(inputs.parameters, values);
  for (const auto& [name, definition] : inputs.parameters) {
    if (!values.contains(name)) {
      if (definition.optional) continue;
      return InvalidArgument("The pipeline needs a value for its parameter {}, which is {}.",
                             Quoted(name), Describe(definition.type));
    }
    ASSIGN_OR_RETURN(Json expanded, ExpandConstant(values[name], Json::object(), facts));
    StatusOr<Json> value = pipeline.typed_parameters ? Coerced(expanded, definition.type)
                                                     : Accepted(std::move(expanded), definition);
    if (!value.ok()) return About("parameter", name, value.status());
    values[name] = *std::move(value);
  }
  RETURN_IF_ERROR(CheckInputArtifacts(inputs.artifacts, config));
  return values;
}

StatusOr<Json> BindInputs(const Task& task, const Component& component, Json found,
                          const Facts& facts) {
  Json values = Json::object();
  Strings written;
  for (const auto& [name, source] : task.parameters) {
    const bool constant = source.kind == Source::Kind::kConstant;
    Json value = std::move(found[name]);
    if (constant) value = source.constant;
    if (source.selector && !value.is_null()) {
      ASSIGN_OR_RETURN(value, source.selector->Select(value));
    }
    if (value.is_null()) continue;
    values[name] = std::move(value);
    if (constant) written.push_back(name);
  }
  std::ranges::move(AddDefaults(component.inputs.parameters, values), std::back_inserter(written));
  for (const std::string& name : written) {
    ASSIGN_OR_RETURN(Json expanded, ExpandConstant(values[name], values, facts));
    values[name] = std::move(expanded);
  }
  RETURN_IF_ERROR(ApplyDefinitions(task, component, values));
  return values;
}

StatusOr<Json> LoopItems(const Iterator& iterator, const Json& inputs) {
  if (iterator.input.empty()) {
    // The compiler writes a task's output among the items as a placeholder.
    return ExpandConstant(iterator.items, inputs, {});
  }
  StatusOr<Json> items = Coerced(JsonField(inputs, iterator.input), ValueType::kList);
  if (items.ok()) return items;
  return About("loop's input", iterator.input, items.status());
}

Json TypedValue(const Json& value) {
  if (value.is_number_integer()) return {{"intValue", DumpJson(value)}};
  if (value.is_number()) return {{"doubleValue", value}};
  return {{"stringValue", ValueText(value)}};
}

Json UntypedValue(const Json& typed) {
  for (const char* key : {"intValue", "int_value"}) {
    if (typed.contains(key)) return JsonInt(typed, key);
  }
  for (const char* key : {"doubleValue", "double_value", "stringValue", "string_value"}) {
    if (typed.contains(key)) return typed[key];
  }
  return nullptr;
}

}  // namespace shunter::pipeline
