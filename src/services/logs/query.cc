#include "services/logs/query.h"

#include <absl/time/time.h>
#include <re2/re2.h>

#include <algorithm>
#include <compare>

#include "api/resource/fields.h"

namespace shunter::logs {
namespace {

using google::protobuf::FieldDescriptor;

bool Satisfies(std::partial_ordering order, Operator op) {
  switch (op) {
    case Operator::kNotEqual:
      return std::is_neq(order);
    case Operator::kLess:
      return std::is_lt(order);
    case Operator::kLessOrEqual:
      return std::is_lteq(order);
    case Operator::kGreater:
      return std::is_gt(order);
    case Operator::kGreaterOrEqual:
      return std::is_gteq(order);
    default:
      return std::is_eq(order);
  }
}

// A comparison's value, as each type that a field may turn out to have.
struct Literal {
  bool is_null = false;
  std::optional<bool> truth;
  std::optional<int64_t> whole;
  std::optional<double> number;
  // In lower case.
  std::string text;
  // Holds for a text that equals it in any letter case, or with `:` for one that has it.
  ScalarTest is_in;

  // Nothing if it cannot be converted to the value's type.
  std::optional<std::partial_ordering> OrderOf(const Scalar& value) const {
    using std::partial_ordering;
    if (is_null || std::holds_alternative<std::nullptr_t>(value)) {
      const bool same = is_null && std::holds_alternative<std::nullptr_t>(value);
      return same ? partial_ordering::equivalent : partial_ordering::unordered;
    }
    if (const auto* held = std::get_if<bool>(&value); held != nullptr && truth)
      return static_cast<int>(*held) <=> static_cast<int>(*truth);
    if (const auto* held = std::get_if<int64_t>(&value)) {
      if (whole) return *held <=> *whole;
      if (number) return static_cast<double>(*held) <=> *number;
    }
    if (const auto* held = std::get_if<double>(&value); held != nullptr && number)
      return *held <=> *number;
    const auto* held = std::get_if<std::string_view>(&value);
    if (held == nullptr) return std::nullopt;
    return is_in(value) ? partial_ordering::equivalent : ToLower(*held) <=> text;
  }
};

StatusOr<Literal> LiteralOf(const QueryNode& term) {
  Literal literal{.is_null = !term.is_quoted && term.value == "NULL_VALUE",
                  .whole = ParseInt(term.value),
                  .number = ParseDouble(term.value),
                  .text = ToLower(term.value)};
  if (literal.text == "true" || literal.text == "false") literal.truth = literal.text == "true";
  const std::string exact = RE2::QuoteMeta(term.value);
  ASSIGN_OR_RETURN(
      literal.is_in,
      FindsInText(term.op == Operator::kHas ? "(?i)" + exact : Format("(?i)^{}$", exact)));
  return literal;
}

// Gives the literal the meaning that it has for a field of this type. Returns what the field needs
// instead, or "" if the literal will do.
std::string Convert(const FieldDescriptor* field, const std::string& value, Literal& literal) {
  if (field->type() == FieldDescriptor::TYPE_STRING) return "";
  if (field->type() == FieldDescriptor::TYPE_BOOL) return literal.truth ? "" : "true or false";
  if (const auto* type = field->enum_type()) {
    if (const auto* named = type->FindValueByName(ToUpper(value))) literal.whole = named->number();
    return literal.whole ? "" : JoinAlternatives(resource::ValueNames(type));
  }
  if (field->message_type() == nullptr) return literal.number ? "" : "a number";
  if (field->message_type() == google::protobuf::Timestamp::descriptor()) {
    literal.whole = ParseTimestamp(value);
    return literal.whole ? "" : R"(a time such as "2026-01-31T12:00:00Z")";
  }
  if (field->message_type() != google::protobuf::Duration::descriptor())
    return "a dot and one of its fields";
  absl::Duration length;
  if (!absl::ParseDuration(value, &length)) return R"(a duration such as "3.2s")";
  literal.whole = absl::ToInt64Nanoseconds(length);
  return "";
}

StatusOr<ScalarTest> ExpressionTest(const EntryField& field, const QueryNode& term) {
  if (field.declared != nullptr && field.declared->type() != FieldDescriptor::TYPE_STRING) {
    return InvalidArgument("In the filter, {} is not text, so no regular expression can match it.",
                           field.declared->json_name());
  }
  ASSIGN_OR_RETURN(const ScalarTest finds, FindsInText(term.value));
  return [finds, wanted = term.op == Operator::kMatches](const Scalar& value) {
    return std::holds_alternative<std::string_view>(value) && finds(value) == wanted;
  };
}

StatusOr<ScalarTest> ValueTestOf(const EntryField& field, const QueryNode& term) {
  if (term.op == Operator::kMatches || term.op == Operator::kDoesNotMatch)
    return ExpressionTest(field, term);
  ASSIGN_OR_RETURN(Literal literal, LiteralOf(term));
  if (term.op == Operator::kHas) {
    if (field.declared != nullptr && IsTime(field.declared)) {
      return InvalidArgument("In the filter, {} is not text. Compare it with >= and <.",
                             field.declared->json_name());
    }
    return [literal](const Scalar& value) {
      return std::holds_alternative<std::string_view>(value)
                 ? literal.is_in(value)
                 : literal.OrderOf(value) == std::partial_ordering::equivalent;
    };
  }
  if (field.declared != nullptr) {
    if (const std::string need = Convert(field.declared, term.value, literal); !need.empty()) {
      return InvalidArgument("In the filter, {} needs {}, not {}.", field.declared->json_name(),
                             need, Quoted(term.value));
    }
  }
  return [literal, op = term.op](const Scalar& value) {
    const std::optional<std::partial_ordering> order = literal.OrderOf(value);
    return order && Satisfies(*order, op);
  };
}

StatusOr<EntryTest> CompileTerm(const QueryNode& term) {
  const bool is_global = term.kind == QueryNode::Kind::kGlobal;
  ASSIGN_OR_RETURN(const EntryField field,
                   is_global ? FindEntryField({}) : CompileOperand(term.operand));
  const bool has = term.op == Operator::kHas;
  if (!is_global && has && !term.is_quoted && term.value == "*") return field.is_present;
  ASSIGN_OR_RETURN(const ScalarTest test, ValueTestOf(field, term));
  return [any = has ? field.any_within : field.any, test](const LogEntry& entry) {
    return any(entry, test);
  };
}

StatusOr<EntryTest> CompileNode(const QueryNode& node) {
  using enum QueryNode::Kind;
  if (node.kind == kCall) return CompileCall(node.operand);
  if (node.kind == kComparison || node.kind == kGlobal) return CompileTerm(node);
  std::vector<EntryTest> tests;
  for (const QueryNode& child : node.children) {
    ASSIGN_OR_RETURN(tests.emplace_back(), CompileNode(child));
  }
  if (tests.size() == 1 && node.kind != kNot) return std::move(tests.front());
  return [kind = node.kind, tests = std::move(tests)](const LogEntry& entry) {
    const auto holds = [&](const EntryTest& test) { return test(entry); };
    return kind == kAll ? std::ranges::all_of(tests, holds)
                        : std::ranges::any_of(tests, holds) == (kind == kAny);
  };
}

}  // namespace

StatusOr<Query> CompileQuery(std::string_view text) {
  ASSIGN_OR_RETURN(const QueryNode root, ParseQuery(text));
  ASSIGN_OR_RETURN(EntryTest matches, CompileNode(root));
  return Query{.matches = std::move(matches), .times = TimeRangeOf(root), .jobs = JobsOf(root)};
}

}  // namespace shunter::logs
