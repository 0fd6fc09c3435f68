#include "api/spec/range_syntax.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "api/resource/fields.h"
#include "api/spec/check_space.h"

namespace shunter::spec {
namespace {

struct RangeKind {
  std::string_view name;
  bool whole;
  ParameterSpec::ScaleType scale;
};

constexpr auto kRangeKinds = std::to_array<RangeKind>({
    {.name = "linear", .whole = false, .scale = ParameterSpec::UNIT_LINEAR_SCALE},
    {.name = "uniform", .whole = false, .scale = ParameterSpec::UNIT_LINEAR_SCALE},
    {.name = "log", .whole = false, .scale = ParameterSpec::UNIT_LOG_SCALE},
    {.name = "reverselog", .whole = false, .scale = ParameterSpec::UNIT_REVERSE_LOG_SCALE},
    {.name = "int", .whole = true, .scale = ParameterSpec::UNIT_LINEAR_SCALE},
    {.name = "logint", .whole = true, .scale = ParameterSpec::UNIT_LOG_SCALE},
});

struct Item {
  std::string text;
  bool quoted = false;
};

StatusOr<std::vector<Item>> SplitItems(std::string_view list) {
  std::vector<Item> items;
  for (bool more = true; more;) {
    list = Trim(list);
    const bool quoted = list.starts_with('"') || list.starts_with('\'');
    const size_t close = quoted ? list.find(list[0], 1) : 0;
    if (close == std::string_view::npos) return InvalidArgument("a quote is never closed.");
    const size_t comma = list.find(',', close);
    const std::string_view text = Trim(list.substr(0, comma));
    if (text.empty()) return InvalidArgument("a value is missing.");
    if (quoted && text.size() != close + 1) return InvalidArgument("a comma must follow a quote.");
    items.push_back(
        {.text = std::string(quoted ? text.substr(1, close - 1) : text), .quoted = quoted});
    more = comma != std::string_view::npos;
    if (more) list.remove_prefix(comma + 1);
  }
  return items;
}

std::optional<double> NumberOf(const Item& item) {
  const std::optional<double> number = item.quoted ? std::nullopt : ParseDouble(item.text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

void SetChoices(const std::vector<Item>& items, ParameterSpec& parameter) {
  std::vector<double> numbers;
  for (const Item& item : items) {
    if (const std::optional<double> number = NumberOf(item)) numbers.push_back(*number);
  }
  if (numbers.size() == items.size()) {
    std::ranges::sort(numbers);
    parameter.mutable_discrete_value_spec()->mutable_values()->Add(numbers.begin(), numbers.end());
    return;
  }
  for (const Item& item : items) parameter.mutable_categorical_value_spec()->add_values(item.text);
}

Status SetRange(const RangeKind& kind, const std::vector<Item>& items, ParameterSpec& parameter) {
  const double low = NumberOf(items.front()).value_or(NAN);
  const double high = NumberOf(items.back()).value_or(NAN);
  const auto fits = [&](double end) {
    return kind.whole ? end == std::round(end) && std::abs(end) < 1e18 : std::isfinite(end);
  };
  if (items.size() != 2 || !fits(low) || !fits(high)) {
    return InvalidArgument("{} takes two {}numbers, the least and the greatest.", kind.name,
                           kind.whole ? "whole " : "");
  }
  parameter.set_scale_type(kind.scale);
  if (kind.whole) {
    parameter.mutable_integer_value_spec()->set_min_value(static_cast<int64_t>(low));
    parameter.mutable_integer_value_spec()->set_max_value(static_cast<int64_t>(high));
  } else {
    parameter.mutable_double_value_spec()->set_min_value(low);
    parameter.mutable_double_value_spec()->set_max_value(high);
  }
  return OkStatus();
}

// In the words of the check, without a path that the user never wrote.
Status CheckParsedParameter(const ParameterSpec& parameter) {
  vertex::StudySpec study;
  *study.add_parameters() = parameter;
  Diagnostics found;
  CheckSpace(study, Site(&found, ""));
  const auto error = std::ranges::find(found, Severity::kError, &Diagnostic::severity);
  if (error == found.end()) return OkStatus();
  return InvalidArgument("{}", error->message.substr(error->path.rfind('.') + 1));
}

}  // namespace

StatusOr<ParameterSpec> ParseRange(std::string_view text) {
  auto [name, range] = Cut(text, "=");
  range = Trim(range);
  if (!range.ends_with(')') || !Contains(range, "("))
    return InvalidArgument("write NAME=KIND(VALUES), as in lr=log(1e-5,1e-1).");
  const auto [written_kind, list] = Cut(range.substr(0, range.size() - 1), "(");
  const std::string kind = ReplaceAll(ToLower(Trim(written_kind)), "_", "");
  ASSIGN_OR_RETURN(const std::vector<Item> items, SplitItems(list));

  ParameterSpec parameter;
  ConsumePrefix(name, "--");
  parameter.set_parameter_id(std::string(Trim(name)));
  if (const auto* known = std::ranges::find(kRangeKinds, kind, &RangeKind::name);
      known != kRangeKinds.end()) {
    RETURN_IF_ERROR(SetRange(*known, items, parameter));
  } else if (kind == "choice") {
    SetChoices(items, parameter);
  } else {
    const Strings kinds = {"linear", "log", "reverselog", "int", "logint", "choice"};
    return InvalidArgument("{} is not {}.{}", Quoted(written_kind), JoinAlternatives(kinds),
                           resource::DidYouMean(kind, kinds));
  }
  RETURN_IF_ERROR(CheckParsedParameter(parameter));
  return parameter;
}

}  // namespace shunter::spec
