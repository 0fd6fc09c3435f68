#include "api/resource/filter.h"

#include <absl/strings/numbers.h>
#include <google/protobuf/struct.pb.h>

#include <algorithm>
#include <optional>
#include <span>

#include "api/resource/fields.h"

namespace shunter::resource {
namespace {

using Field = pb::FieldDescriptor;
using Path = std::span<const std::string>;

template <typename T>
bool Holds(const T& actual, Comparison comparison, const T& wanted) {
  switch (comparison) {
    case Comparison::kNotEqual:
      return actual != wanted;
    case Comparison::kLess:
      return actual < wanted;
    case Comparison::kLessOrEqual:
      return actual <= wanted;
    case Comparison::kGreater:
      return actual > wanted;
    case Comparison::kGreaterOrEqual:
      return actual >= wanted;
    default:
      return actual == wanted;
  }
}

bool AsksForPresence(const FilterNode& term) {
  return term.comparison == Comparison::kHas && term.value == "*";
}

bool TextHolds(const std::string& actual, const FilterNode& term) {
  if (term.comparison != Comparison::kHas) return Holds(actual, term.comparison, term.value);
  return Contains(term.value, "*") ? MatchesWildcard(actual, term.value)
                                   : Contains(actual, term.value);
}

// A key that is not there differs from every value, and is otherwise no match.
bool AbsenceHolds(const FilterNode& term) { return term.comparison == Comparison::kNotEqual; }

bool StructHolds(const pb::Struct& object, Path path, const FilterNode& term) {
  const auto found = object.fields().find(path.front());
  if (found == object.fields().end()) return AbsenceHolds(term);
  const pb::Value& value = found->second;
  // The Metadata service ends a path in the value's type, as in `metadata.rate.number_value`.
  const Field* kind = pb::Value::descriptor()->FindFieldByNumber(value.kind_case());
  const bool typed = path.size() == 2 && kind != nullptr && path[1] == kind->name();
  if (path.size() > 1 && !typed) return StructHolds(value.struct_value(), path.subspan(1), term);
  if (AsksForPresence(term)) return true;
  if (double number = 0; value.has_number_value() && absl::SimpleAtod(term.value, &number)) {
    return Holds(value.number_value(), term.comparison, number);
  }
  if (value.has_bool_value()) return TextHolds(value.bool_value() ? "true" : "false", term);
  return value.has_string_value() ? TextHolds(value.string_value(), term) : AbsenceHolds(term);
}

// `labels.KEY=VALUE`, `labels.KEY:*`, or `labels:KEY`.
Predicate MapTest(const Field* field, Path rest, FilterNode term) {
  const std::string key = rest.empty() ? term.value : Join({rest.begin(), rest.end()}, ".");
  if (rest.empty()) term.value = "*";
  return [=](const pb::Message& message) {
    const pb::Reflection* reflection = message.GetReflection();
    for (int i = 0; i < reflection->FieldSize(message, field); ++i) {
      const pb::Message& entry = reflection->GetRepeatedMessage(message, field, i);
      const pb::Descriptor* type = entry.GetDescriptor();
      if (entry.GetReflection()->GetString(entry, type->map_key()) == key) {
        return TextHolds(entry.GetReflection()->GetString(entry, type->map_value()), term);
      }
    }
    return AbsenceHolds(term);
  };
}

bool IsTextMap(const Field* field) {
  return field->is_map() && field->message_type()->map_key()->type() == Field::TYPE_STRING &&
         field->message_type()->map_value()->type() == Field::TYPE_STRING;
}

StatusOr<Predicate> TimeTest(const Field* field, const FilterNode& term) {
  const std::optional<Nanos> wanted = ParseTimestamp(term.value);
  if (!wanted) {
    return InvalidArgument(
        "In the filter, {} needs a time such as \"2026-01-31T12:00:00Z\", not {}.",
        field->json_name(), Quoted(term.value));
  }
  return [field, comparison = term.comparison, time = *wanted](const pb::Message& message) {
    const pb::Reflection* reflection = message.GetReflection();
    const auto& actual = dynamic_cast<const pb::Timestamp&>(reflection->GetMessage(message, field));
    return reflection->HasField(message, field) && Holds(FromTimestamp(actual), comparison, time);
  };
}

StatusOr<Predicate> ValueTest(const Field* field, const FilterNode& term) {
  if (AsksForPresence(term)) {
    return [field](const pb::Message& message) {
      return message.GetReflection()->HasField(message, field);
    };
  }
  if (field->message_type() == pb::Timestamp::descriptor()) return TimeTest(field, term);
  if (field->type() == Field::TYPE_STRING) {
    return [field, term](const pb::Message& message) {
      return TextHolds(message.GetReflection()->GetString(message, field), term);
    };
  }
  const std::unique_ptr<pb::Message> sample(
      pb::MessageFactory::generated_factory()->GetPrototype(field->containing_type())->New());
  if (!NumberIn(*sample, field)) {
    return InvalidArgument("A filter cannot compare {}.", field->json_name());
  }
  if (const Status set = SetFromText(*sample, field, term.value); !set.ok()) {
    return InvalidArgument("In the filter, {} must be {}, not {}.", field->json_name(),
                           MessageOf(set), Quoted(term.value));
  }
  return [field, comparison = term.comparison,
          wanted = NumberIn(*sample, field)](const pb::Message& message) {
    return Holds(NumberIn(message, field), comparison, wanted);
  };
}

StatusOr<Predicate> TermTest(const pb::Descriptor* type, Path path, const FilterNode& term) {
  const Field* field = FindField(type, path.front());
  if (field == nullptr) {
    return InvalidArgument("The filter names {}, which a {} does not have.{}", Quoted(path.front()),
                           type->name(), DidYouMean(path.front(), FieldNames(type)));
  }
  if (term.argument) return InvalidArgument("In the filter, {} takes one value.", path.front());
  const Path rest = path.subspan(1);
  if (IsTextMap(field)) return MapTest(field, rest, term);
  if (field->is_repeated() || (!rest.empty() && field->message_type() == nullptr)) {
    return InvalidArgument("A filter cannot look inside {}.", field->json_name());
  }
  if (rest.empty()) return ValueTest(field, term);

  Predicate inner = [keys = Strings(rest.begin(), rest.end()), term](const pb::Message& message) {
    return StructHolds(dynamic_cast<const pb::Struct&>(message), keys, term);
  };
  if (field->message_type() != pb::Struct::descriptor()) {
    ASSIGN_OR_RETURN(inner, TermTest(field->message_type(), rest, term));
  }
  return [field, inner](const pb::Message& message) {
    return inner(message.GetReflection()->GetMessage(message, field));
  };
}

}  // namespace

StatusOr<Predicate> CompileFilter(const FilterNode& filter, const pb::Descriptor* type,
                                  const SpecialTerms& special) {
  if (filter.kind == FilterNode::Kind::kTerm) {
    ASSIGN_OR_RETURN(Predicate test, special ? special(filter) : Predicate());
    if (test) return test;
    return TermTest(type, filter.path, filter);
  }
  std::vector<Predicate> tests;
  for (const FilterNode& child : filter.children) {
    ASSIGN_OR_RETURN(tests.emplace_back(), CompileFilter(child, type, special));
  }
  return [kind = filter.kind, tests = std::move(tests)](const pb::Message& message) {
    const auto holds = [&](const Predicate& test) { return test(message); };
    if (kind == FilterNode::Kind::kAll) return std::ranges::all_of(tests, holds);
    return std::ranges::any_of(tests, holds) == (kind == FilterNode::Kind::kAny);
  };
}

}  // namespace shunter::resource
