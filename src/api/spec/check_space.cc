#include "api/spec/check_space.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace shunter::spec {
namespace {

using Conditional = ParameterSpec::ConditionalParameterSpec;

constexpr size_t kMaxParameters = 256;
constexpr int kMaxValues = 1000;
constexpr size_t kLongestId = 256;
constexpr size_t kLongestCategory = 100'000;
// A trial holds its integers as doubles.
constexpr double kLargestInteger = 9e15;
constexpr double kLargestDouble = 1e300;

bool IsLogarithmic(const ParameterSpec& spec) {
  return spec.scale_type() == ParameterSpec::UNIT_LOG_SCALE ||
         spec.scale_type() == ParameterSpec::UNIT_REVERSE_LOG_SCALE;
}

bool CheckSize(double value, double largest, const Site& site) {
  if (std::abs(value) <= largest) return true;
  site.Error("is {}; it must be a number from {:g} to {:g}.", value, -largest, largest);
  return false;
}

void CheckPositive(const ParameterSpec& spec, double least, const Site& site) {
  if (least > 0 || !IsLogarithmic(spec)) return;
  site.Error(
      "is {}, but the log scale of {} needs values above 0. Start above 0, or use a linear scale.",
      NumberText(least), Quoted(spec.parameter_id()));
}

void CheckRange(const ParameterSpec& spec, const search::Parameter& range, const Site& site) {
  const double largest = spec.has_integer_value_spec() ? kLargestInteger : kLargestDouble;
  const bool low_fits = CheckSize(range.low, largest, site.Field("minValue"));
  if (!CheckSize(range.high, largest, site.Field("maxValue")) || !low_fits) return;
  CheckPositive(spec, range.low, site.Field("minValue"));
  if (range.low > range.high) {
    return site.Field("minValue")
        .Error("is {}, above the maxValue of {}, {}. {}", NumberText(range.low), Quoted(range.id),
               NumberText(range.high),
               range.low == 0 || range.high == 0 ? "A bound that is left out is 0." : "Swap them.");
  }
  if (range.low == range.high)
    site.Warn("has the one value {}, so {} is not tuned.", NumberText(range.low), Quoted(range.id));
  const double start = range.default_value.value_or(range.low);
  if (std::isnan(start) || start < range.low || start > range.high) {
    site.Field("defaultValue")
        .Error("is {}; it must be from {} to {}.", NumberText(start), NumberText(range.low),
               NumberText(range.high));
  }
}

bool CheckCount(int count, const Site& site) {
  if (count == 0) site.Error("is missing. List the values to try.");
  if (count > kMaxValues) site.Error("has {} values; the limit is {}.", count, kMaxValues);
  return count > 0 && count <= kMaxValues;
}

void CheckDiscrete(const ParameterSpec& spec, const Site& site) {
  const auto& values = spec.discrete_value_spec().values();
  const Site list = site.Field("values");
  if (!CheckCount(values.size(), list)) return;
  CheckPositive(spec, values[0], list.Item(0));
  CheckSize(spec.discrete_value_spec().default_value(), kLargestDouble, site.Field("defaultValue"));
  for (int i = 0; i < values.size(); ++i) {
    if (!CheckSize(values[i], kLargestDouble, list.Item(i)) || i == 0) continue;
    if (values[i] < values[i - 1]) {
      return list.Item(i).Error("is {}, after {}. Sort the values of {} in ascending order.",
                                NumberText(values[i]), NumberText(values[i - 1]),
                                Quoted(spec.parameter_id()));
    }
    // The slack is for the rounding of a difference that is exactly the tolerance.
    if (values[i] - values[i - 1] < 0.999999 * kDiscreteTolerance) {
      list.Item(i).Error("repeats {}, to within 1e-10. Give each value of {} once.",
                         NumberText(values[i - 1]), Quoted(spec.parameter_id()));
    }
  }
}

void CheckCategorical(const ParameterSpec& spec, const Site& site) {
  const auto& listed = spec.categorical_value_spec();
  const Site list = site.Field("values");
  if (!CheckCount(listed.values_size(), list)) return;
  std::set<std::string_view> seen;
  for (int i = 0; i < listed.values_size(); ++i) {
    const std::string& value = listed.values(i);
    if (!seen.insert(value).second) {
      list.Item(i).Error("repeats {}. Give each value of {} once.", Quoted(value),
                         Quoted(spec.parameter_id()));
    }
    if (value.size() > kLongestCategory || value.find('\0') != std::string::npos)
      list.Item(i).Error("must be at most {} bytes, with no NUL character.", kLongestCategory);
  }
  if (listed.has_default_value() && !seen.contains(listed.default_value())) {
    site.Field("defaultValue")
        .Error("is {}, which is not among the values. Add it, or pick one of them.",
               Quoted(listed.default_value()));
  }
}

void CheckValues(const ParameterSpec& spec, const search::Parameter& parameter, const Site& site) {
  if (!ParameterSpec::ScaleType_IsValid(spec.scale_type()))
    site.Field("scaleType").Error("is not a known scale. Give its name, such as UNIT_LOG_SCALE.");
  switch (spec.parameter_value_spec_case()) {
    case ParameterSpec::kDoubleValueSpec:
      return CheckRange(spec, parameter, site.Field("doubleValueSpec"));
    case ParameterSpec::kIntegerValueSpec:
      return CheckRange(spec, parameter, site.Field("integerValueSpec"));
    case ParameterSpec::kDiscreteValueSpec:
      return CheckDiscrete(spec, site.Field("discreteValueSpec"));
    case ParameterSpec::kCategoricalValueSpec:
      if (IsLogarithmic(spec)) {
        site.Field("scaleType")
            .Error(
                "is a log scale, but categories have no order. Remove it, or use "
                "discreteValueSpec.");
      }
      return CheckCategorical(spec, site.Field("categoricalValueSpec"));
    default:
      site.Error(
          "has no values. Give it a doubleValueSpec, integerValueSpec, discreteValueSpec or "
          "categoricalValueSpec.");
  }
}

// The values under which the child is active.
std::set<double> CheckCondition(const ParameterSpec& spec, const search::Parameter& parent,
                                const Conditional& child, const Site& site) {
  auto [name, given] = std::pair("parentCategoricalValues", child.has_parent_categorical_values());
  if (spec.has_integer_value_spec())
    std::tie(name, given) = std::pair("parentIntValues", child.has_parent_int_values());
  if (spec.has_discrete_value_spec())
    std::tie(name, given) = std::pair("parentDiscreteValues", child.has_parent_discrete_values());
  const std::vector<std::optional<double>> values = ConditionOf(parent, child);
  if (!given || values.empty()) {
    site.Error("needs {}.values: the values of {} under which it is active.", name,
               Quoted(parent.id));
    return {};
  }
  std::set<double> legal;
  for (size_t i = 0; i < values.size(); ++i) {
    if (const std::optional<double>& value = values[i]) {
      legal.insert(*value);
    } else {
      site.Field(name).Field("values").Item(i).Error(
          "is not a value that {} can take. Use one that it can.", Quoted(parent.id));
    }
  }
  return legal;
}

class SpaceChecker {
 public:
  explicit SpaceChecker(bool grid) : grid_(grid) {}

  // For each ancestor, by its path, the values that it must have.
  using Conditions = std::map<std::string, std::set<double>>;

  void Check(const ParameterSpec& spec, const Conditions& conditions, const Site& site) {
    if (++count_ > kMaxParameters) {
      if (count_ == kMaxParameters + 1)
        site.Error("is one too many. A study has at most {} parameters.", kMaxParameters);
      return;
    }
    const search::Parameter parameter = ParameterOf(spec);
    CheckId(parameter.id, site.Field("parameterId"));
    CheckUnique(parameter.id, conditions, site);
    CheckValues(spec, parameter, site);
    if (grid_ && spec.has_double_value_spec()) {
      site.Field("doubleValueSpec")
          .Error("makes {} continuous, which grid search cannot cover. List its values instead.",
                 Quoted(parameter.id));
    }
    const Site children = site.Field("conditionalParameterSpecs");
    if (spec.has_double_value_spec() && spec.conditional_parameter_specs_size() > 0)
      return children.Error("cannot depend on a double. Make {} discrete.", Quoted(parameter.id));
    for (int i = 0; i < spec.conditional_parameter_specs_size(); ++i) {
      const Conditional& child = spec.conditional_parameter_specs(i);
      Conditions inner = conditions;
      inner[site.Path()] = CheckCondition(spec, parameter, child, children.Item(i));
      Check(child.parameter_spec(), inner, children.Item(i).Field("parameterSpec"));
    }
  }

 private:
  static bool Exclusive(const Conditions& one, const Conditions& other) {
    return std::ranges::any_of(one, [&](const auto& condition) {
      const auto shared = other.find(condition.first);
      return shared != other.end() && std::ranges::none_of(condition.second, [&](double value) {
               return shared->second.contains(value);
             });
    });
  }

  void CheckUnique(const std::string& id, const Conditions& conditions, const Site& site) {
    std::vector<Conditions>& earlier = uses_[id];
    if (!id.empty() && !std::ranges::all_of(earlier, [&](const Conditions& other) {
          return Exclusive(conditions, other);
        })) {
      site.Field("parameterId")
          .Error("repeats {}. Two parameters may share an id only if no trial can have both.",
                 Quoted(id));
    }
    earlier.push_back(conditions);
  }

  bool grid_;
  size_t count_ = 0;
  std::map<std::string, std::vector<Conditions>> uses_;
};

}  // namespace

void CheckId(const std::string& id, const Site& site) {
  if (id.empty()) site.Error("is missing. Give it a name.");
  if (id.size() > kLongestId) site.Error("has {} bytes; the limit is {}.", id.size(), kLongestId);
  if (std::ranges::any_of(id, [](unsigned char c) { return c <= ' '; }) || Contains(id, "\u00A0"))
    site.Error(R"(is {}, but an id holds no white space. Use "_" instead.)", Quoted(id));
}

void CheckSpace(const vertex::StudySpec& spec, const Site& site) {
  if (spec.parameters().empty()) site.Error("is missing. Give at least one parameter to tune.");
  SpaceChecker checker(spec.algorithm() == vertex::StudySpec::GRID_SEARCH);
  for (int i = 0; i < spec.parameters_size(); ++i)
    checker.Check(spec.parameters(i), {}, site.Item(i));
}

}  // namespace shunter::spec
