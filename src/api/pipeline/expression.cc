#include "api/pipeline/expression.h"

#include "api/pipeline/functions.h"
#include "api/pipeline/term.h"
#include "api/pipeline/values.h"

namespace shunter::pipeline {
namespace {

// The fields of a Value message. Values are plain here, so each such field is the value itself.
bool IsValueField(std::string_view name) {
  return name == "string_value" || name == "int_value" || name == "double_value" ||
         name == "number_value" || name == "bool_value" || name == "list_value" ||
         name == "struct_value";
}

Json ValueField(const Json& value, std::string_view name) {
  return name == "string_value" ? Json(ValueText(value)) : value;
}

StatusOr<Json> ItemOf(const Json& object, const Json& key) {
  if (key.is_number_integer()) {
    // An artifact input may be indexed with or without its field `artifacts`.
    const Json& list = object.is_array() ? object : JsonField(object, "artifacts");
    if (list.is_array() && key.get<uint64_t>() < list.size()) return list[key.get<size_t>()];
  } else if (key.is_string()) {
    const auto& name = key.get_ref<const std::string&>();
    if (object.contains(name)) return object[name];
    if (IsValueField(name)) return ValueField(object, name);
    if ((name == "properties" || name == "custom_properties") && object.contains("metadata"))
      return object["metadata"];
    if ((name == "parameter_values" || name == "parameters") && object.contains("parameterValues"))
      return object["parameterValues"];
  }
  return NotFound("There is no {} in {}.", Shown(key),
                  object.is_structured() ? Quoted(DumpJson(object)) : Shown(object));
}

// `subject` is a condition's inputs, or the value that a selector is applied to.
StatusOr<Json> Evaluate(const Term& term, const Json& subject);

StatusOr<bool> EvaluateTruth(const Term& term, const Json& subject) {
  ASSIGN_OR_RETURN(const Json value, Evaluate(term, subject));
  if (!value.is_boolean())
    return InvalidArgument("Expected true or false, but got {}.", Shown(value));
  return value.get<bool>();
}

// As in CEL, an operand that decides the result does so even if another one fails.
StatusOr<Json> EvaluateLogic(const Term& term, const Json& subject) {
  const bool deciding = term.name == "||";
  Status failure;
  for (const Term& operand : term.operands) {
    const StatusOr<bool> truth = EvaluateTruth(operand, subject);
    if (truth.ok() && *truth == deciding) return Json(deciding);
    failure.Update(truth.status());
  }
  RETURN_IF_ERROR(failure);
  return Json(!deciding);
}

StatusOr<std::vector<Json>> EvaluateOperands(const Term& term, const Json& subject) {
  std::vector<Json> values;
  for (const Term& operand : term.operands) {
    ASSIGN_OR_RETURN(Json value, Evaluate(operand, subject));
    values.push_back(std::move(value));
  }
  return values;
}

StatusOr<Json> EvaluateCall(const Term& term, const Json& subject) {
  if (term.name == "&&" || term.name == "||") return EvaluateLogic(term, subject);
  if (term.name == "?") {
    ASSIGN_OR_RETURN(const bool first, EvaluateTruth(term.operands[0], subject));
    return Evaluate(term.operands[first ? 1 : 2], subject);
  }
  if (term.name == "has") {
    const StatusOr<Json> value = Evaluate(term.operands[0], subject);
    RETURN_IF_ERROR(UnlessNotFound(value.status()));
    return Json(value.ok() && !value->is_null());
  }
  ASSIGN_OR_RETURN(const std::vector<Json> arguments, EvaluateOperands(term, subject));
  return CallFunction(term.name, arguments);
}

StatusOr<Json> Evaluate(const Term& term, const Json& subject) {
  switch (term.kind) {
    case Term::Kind::kLiteral:
      return term.value;
    case Term::Kind::kVariable:
      if (term.name == "inputs") return subject;
      if (IsValueField(term.name)) return ValueField(subject, term.name);
      return InvalidArgument("There is no variable {}.", Quoted(term.name));
    // An optional input with no value is null, which equals nothing else.
    case Term::Kind::kParameter:
      return JsonField(JsonField(subject, "parameterValues"), term.name);
    case Term::Kind::kArtifact:
      return JsonField(JsonField(subject, "artifacts"), term.name);
    case Term::Kind::kCall:
      return EvaluateCall(term, subject);
    case Term::Kind::kIndex:
    case Term::Kind::kList:
      break;
  }
  ASSIGN_OR_RETURN(std::vector<Json> values, EvaluateOperands(term, subject));
  if (term.kind == Term::Kind::kIndex) return ItemOf(values[0], values[1]);
  return Json(std::move(values));
}

}  // namespace

StatusOr<Expression> Expression::Parse(std::string_view text) {
  ASSIGN_OR_RETURN(Term root, ParseTerm(text));
  return Expression(text, std::make_shared<const Term>(std::move(root)));
}

StatusOr<bool> Expression::Holds(const Json& inputs) const {
  StatusOr<bool> truth = EvaluateTruth(*root_, inputs);
  if (truth.ok()) return truth;
  return InvalidArgument("Cannot evaluate the condition {}. {}", Quoted(text_),
                         MessageOf(truth.status()));
}

StatusOr<Json> Expression::Select(const Json& value) const {
  StatusOr<Json> result = Evaluate(*root_, value);
  if (result.ok()) return result;
  return InvalidArgument("Cannot evaluate the selector {}. {}", Quoted(text_),
                         MessageOf(result.status()));
}

std::optional<std::string> Expression::UnknownVariable(Use use) const {
  std::optional<std::string> unknown;
  VisitTerms(*root_, [&](const Term& term) {
    const bool is_input = term.kind == Term::Kind::kParameter || term.kind == Term::Kind::kArtifact;
    if (!is_input && term.kind != Term::Kind::kVariable) return;
    const std::string name = is_input ? "inputs" : term.name;
    if (use == Use::kCondition ? name != "inputs" : !IsValueField(name)) unknown = name;
  });
  return unknown;
}

}  // namespace shunter::pipeline
