#include "api/spec/metric_patterns.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "api/resource/fields.h"

namespace shunter::spec {

StatusOr<MetricPattern> MetricPattern::Parse(std::string_view text) {
  constexpr std::string_view kExample = R"(as in 'acc=val_acc: (\S+)')";
  const auto [id, expression] = Cut(text, "=");
  if (id.empty() || expression.empty()) return InvalidArgument("Write NAME=REGEX, {}.", kExample);
  if (text.find_first_of("\r\n") != std::string_view::npos)
    return InvalidArgument("It holds a line break, and is matched against one line at a time.");
  MetricPattern pattern;
  pattern.metric_id_ = id;
  pattern.expression_ = std::make_shared<const RE2>(std::string(expression), RE2::Quiet);
  const RE2& compiled = *pattern.expression_;
  if (!compiled.ok()) {
    return InvalidArgument(
        "Its expression is wrong: {}. The syntax is RE2's, which is Python's without lookaround "
        "and back references.",
        compiled.error());
  }
  const auto& names = compiled.NamedCapturingGroups();
  if (const auto step = names.find("step"); step != names.end()) pattern.step_group_ = step->second;
  if (compiled.NumberOfCapturingGroups() == (pattern.step_group_ == 0 ? 0 : 1))
    return InvalidArgument("Put the part that is the number in parentheses, {}.", kExample);
  return pattern;
}

const std::string& MetricPattern::Expression() const { return expression_->pattern(); }

std::optional<MetricPattern::Match> MetricPattern::Find(std::string_view line) const {
  const re2::StringPiece text(line.data(), line.size());
  // Most lines do not match, and that is much quicker to learn without the groups.
  if (!RE2::PartialMatch(text, *expression_)) return std::nullopt;
  const int count = expression_->NumberOfCapturingGroups() + 1;
  std::vector<re2::StringPiece> groups(count);
  expression_->Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(), count);
  Match match;
  for (int i = count - 1; i > 0; --i) {
    if (groups[i].empty()) continue;
    (i == step_group_ ? match.step : match.value) = {groups[i].data(), groups[i].size()};
  }
  return match;
}

Strings MetricPatternTexts(const vertex::CustomJobSpec& spec) {
  if (spec.worker_pool_specs().empty()) return {};
  const std::string variable = VariableOf(spec.worker_pool_specs(0), kMetricPatternsVariable);
  Strings texts = Split(ReplaceAll(variable, "\r", ""), '\n');
  std::erase(texts, "");
  return texts;
}

std::vector<MetricPattern> MetricPatternsOf(const vertex::CustomJobSpec& spec) {
  std::vector<MetricPattern> patterns;
  for (const std::string& text : MetricPatternTexts(spec)) {
    if (StatusOr<MetricPattern> pattern = MetricPattern::Parse(text); pattern.ok())
      patterns.push_back(*std::move(pattern));
  }
  return patterns;
}

void CheckMetricPatterns(const vertex::CustomJobSpec& spec, const vertex::StudySpec& study,
                         const Site& site) {
  const Strings texts = MetricPatternTexts(spec);
  if (texts.empty()) return;
  const vertex::WorkerPoolSpec& primary = spec.worker_pool_specs(0);
  const Site env =
      site.Field("workerPoolSpecs")
          .Item(0)
          .Field(primary.has_python_package_spec() ? "pythonPackageSpec" : "containerSpec")
          .Field("env");
  Strings ids;
  for (const auto& metric : study.metrics()) ids.push_back(metric.metric_id());
  std::set<std::string> seen;
  for (const std::string& text : texts) {
    const auto refuse = [&](std::string_view why) {
      env.Error("has {} in {}. {}", Quoted(text), kMetricPatternsVariable, why);
    };
    const StatusOr<MetricPattern> pattern = MetricPattern::Parse(text);
    if (!pattern.ok()) {
      refuse(MessageOf(pattern.status()));
    } else if (const std::string& id = pattern->MetricId(); std::ranges::count(ids, id) == 0) {
      refuse(Format("The search has no metric {}.{}", Quoted(id), resource::DidYouMean(id, ids)));
    } else if (!seen.insert(id).second) {
      refuse("That metric has a pattern already. Join the two with |.");
    }
  }
}

}  // namespace shunter::spec
