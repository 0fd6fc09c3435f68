#include "services/logs/filter_bounds.h"

#include <algorithm>

namespace shunter::logs {
namespace {

using resource::Comparison;
using Kind = resource::FilterNode::Kind;

TimeRange TimeRangeOfTerm(const resource::FilterNode& term) {
  const std::optional<Nanos> time = ParseTimestamp(term.value);
  if (term.path != Strings{"timestamp"} || !time) return {};
  switch (term.comparison) {
    case Comparison::kEqual:
      return {.earliest = *time, .latest = *time};
    case Comparison::kGreater:
    case Comparison::kGreaterOrEqual:
      return {.earliest = *time};
    case Comparison::kLess:
    case Comparison::kLessOrEqual:
      return {.latest = *time};
    default:
      return {};
  }
}

}  // namespace

TimeRange TimeRangeOf(const resource::FilterNode& filter) {
  if (filter.kind == Kind::kTerm) return TimeRangeOfTerm(filter);
  if (filter.kind == Kind::kNot || filter.children.empty()) return {};
  TimeRange range = TimeRangeOf(filter.children.front());
  for (size_t i = 1; i < filter.children.size(); ++i) {
    const TimeRange other = TimeRangeOf(filter.children[i]);
    range = filter.kind == Kind::kAll
                ? TimeRange{.earliest = std::max(range.earliest, other.earliest),
                            .latest = std::min(range.latest, other.latest)}
                : TimeRange{.earliest = std::min(range.earliest, other.earliest),
                            .latest = std::max(range.latest, other.latest)};
  }
  return range;
}

std::optional<std::string> JobOf(const resource::FilterNode& filter) {
  if (filter.kind == Kind::kTerm && filter.comparison == Comparison::kEqual &&
      filter.path == Strings{"resource", "labels", "job_id"}) {
    return filter.value;
  }
  if (filter.kind == Kind::kAll || (filter.kind == Kind::kAny && filter.children.size() == 1)) {
    for (const resource::FilterNode& child : filter.children) {
      if (std::optional<std::string> job = JobOf(child)) return job;
    }
  }
  return std::nullopt;
}

}  // namespace shunter::logs
