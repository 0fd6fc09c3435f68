#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/spec/any_job.h"
#include "api/spec/diagnostic.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace shunter::spec {

// In the primary's `env` of a search, a line NAME=REGEX for each metric that trials print.
inline constexpr std::string_view kMetricPatternsVariable = "SHUNTER_METRICS";

// Finds one metric in the lines of a trial's output.
class MetricPattern {
 public:
  // These point into the line. `step` is empty unless a group of that name took part.
  struct Match {
    std::string_view value;
    std::string_view step;
  };

  // From NAME=REGEX. The error is a sentence about that text.
  static StatusOr<MetricPattern> Parse(std::string_view text);

  const std::string& MetricId() const { return metric_id_; }
  const std::string& Expression() const;
  // The first match. Its value is the first group that took part, other than `step`.
  std::optional<Match> Find(std::string_view line) const;

 private:
  std::string metric_id_;
  std::shared_ptr<const re2::RE2> expression_;
  // 0 if there is none.
  int step_group_ = 0;
};

// The lines of that variable.
Strings MetricPatternTexts(const vertex::CustomJobSpec& spec);
// Those of a job that has been checked.
std::vector<MetricPattern> MetricPatternsOf(const vertex::CustomJobSpec& spec);
// Each must be sound, and name a metric of the study. `site` is that of `spec`.
void CheckMetricPatterns(const vertex::CustomJobSpec& spec, const vertex::StudySpec& study,
                         const Site& site);

}  // namespace shunter::spec
