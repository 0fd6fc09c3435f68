#include "api/pipeline/functions.h"

#include <algorithm>
#include <cmath>

#include "api/pipeline/values.h"

namespace shunter::pipeline {
namespace {

constexpr size_t kMaxJoinedBytes = size_t{1} << 20U;

Status CannotApply(std::string_view name, const Json& left, const Json& right) {
  return InvalidArgument("Cannot apply {} to {} and {}.", name, Shown(left), Shown(right));
}

StatusOr<Json> Compare(std::string_view name, const Json& left, const Json& right) {
  const bool ordered = (left.is_number() && right.is_number()) ||
                       (left.type() == right.type() && (left.is_string() || left.is_boolean()));
  if (!ordered) return CannotApply(name, left, right);
  if (left == right) return Json(name.ends_with('='));
  return Json(name[0] == '<' ? left < right : right < left);
}

StatusOr<Json> CalculateIntegers(char symbol, int64_t left, int64_t right) {
  int64_t result = 0;
  bool overflows = false;
  if (symbol == '+') {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (symbol == '-') {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (symbol == '*') {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (right == 0) {
    return InvalidArgument("Cannot divide {} by zero.", left);
  } else if (left == INT64_MIN && right == -1) {
    overflows = true;
  } else {
    result = symbol == '/' ? left / right : left % right;
  }
  if (overflows) return InvalidArgument("{} {} {} does not fit 64 bits.", left, symbol, right);
  return Json(result);
}

StatusOr<Json> Calculate(std::string_view name, const Json& left, const Json& right) {
  if (left.is_number_integer() && right.is_number_integer())
    return CalculateIntegers(name[0], left.get<int64_t>(), right.get<int64_t>());
  if (name == "+" && left.is_string() && right.is_string()) {
    const std::string joined = left.get<std::string>() + right.get<std::string>();
    if (joined.size() > kMaxJoinedBytes) return InvalidArgument("A string grows past 1 MiB.");
    return Json(joined);
  }
  if (!left.is_number() || !right.is_number() || name == "%") return CannotApply(name, left, right);
  const auto a = left.get<double>();
  const auto b = right.get<double>();
  if (name == "+") return Json(a + b);
  if (name == "-") return Json(a - b);
  if (name == "*") return Json(a * b);
  if (b == 0) return InvalidArgument("Cannot divide {} by zero.", a);
  return Json(a / b);
}

StatusOr<Json> CallWithTwo(std::string_view name, const Json& left, const Json& right) {
  if (name == "==") return Json(left == right);
  if (name == "!=") return Json(left != right);
  if (name[0] == '<' || name[0] == '>') return Compare(name, left, right);
  if (name.size() == 1) return Calculate(name, left, right);
  if (name == "in") {
    if (right.is_array()) return Json(std::ranges::count(right, left) > 0);
    if (right.is_object()) return Json(left.is_string() && right.contains(left.get<std::string>()));
  } else if (left.is_string() && right.is_string()) {
    const auto& text = left.get_ref<const std::string&>();
    const auto& part = right.get_ref<const std::string&>();
    if (name == "contains") return Json(Contains(text, part));
    return Json(name == "startsWith" ? text.starts_with(part) : text.ends_with(part));
  }
  return CannotApply(name, left, right);
}

StatusOr<Json> Convert(const Json& value, ValueType type) {
  if (value.is_string()) return ParseValue(value.get_ref<const std::string&>(), type);
  if (value.is_number_float() && type == ValueType::kInteger)
    return Conformed(std::trunc(value.get<double>()), type);
  return Conformed(value, type);
}

StatusOr<Json> CallWithOne(std::string_view name, const Json& value) {
  static const ByName<ValueType> kConversions = {
      {"int", ValueType::kInteger}, {"double", ValueType::kDouble}, {"bool", ValueType::kBoolean}};
  if (const auto conversion = kConversions.find(name); conversion != kConversions.end()) {
    StatusOr<Json> result = Convert(value, conversion->second);
    if (result.ok()) return result;
    return InvalidArgument("The argument of {}() {}", name, MessageOf(result.status()));
  }
  if (name == "string") return Json(ValueText(value));
  if (name == "parseJson") return ParseJsonValue(ValueText(value));
  if (name == "!" && value.is_boolean()) return Json(!value.get<bool>());
  if (name == "negate" && value.is_number()) return Calculate("-", 0, value);
  if (name == "size" && value.is_structured()) return Json(value.size());
  if (name == "size" && value.is_string())
    return Json(CountCodePoints(value.get_ref<const std::string&>()));
  return InvalidArgument("Cannot apply {} to {}.", name == "negate" ? "-" : name, Shown(value));
}

}  // namespace

Status CheckFunction(std::string_view name, size_t argument_count) {
  static const ByName<size_t> kArgumentCounts = {
      {"bool", 1}, {"contains", 2},  {"double", 1}, {"endsWith", 2},   {"has", 1},
      {"int", 1},  {"parseJson", 1}, {"size", 1},   {"startsWith", 2}, {"string", 1}};
  const auto found = kArgumentCounts.find(name);
  if (found == kArgumentCounts.end()) {
    return InvalidArgument("There is no function {}. Use {}.", Quoted(name),
                           JoinAlternatives(NamesOf(kArgumentCounts)));
  }
  if (found->second == argument_count) return OkStatus();
  return InvalidArgument("{} takes {}, but has {}.", name, Counted(found->second, "operand"),
                         argument_count);
}

StatusOr<Json> CallFunction(std::string_view name, const std::vector<Json>& arguments) {
  return arguments.size() == 1 ? CallWithOne(name, arguments[0])
                               : CallWithTwo(name, arguments.at(0), arguments.at(1));
}

}  // namespace shunter::pipeline
