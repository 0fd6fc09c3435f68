#include "services/logs/query_bounds.h"

#include <algorithm>

namespace shunter::logs {
namespace {

bool Compares(const QueryNode& node, std::string_view field) {
  return node.kind == QueryNode::Kind::kComparison && !node.operand.is_call &&
         ToLower(node.operand.Text()) == field;
}

TimeRange TimeRangeOfComparison(const QueryNode& comparison) {
  const std::optional<Nanos> time = ParseTimestamp(comparison.value);
  if (!time) return {};
  switch (comparison.op) {
    case Operator::kEqual:
      return {.earliest = *time, .latest = *time};
    case Operator::kGreater:
    case Operator::kGreaterOrEqual:
      return {.earliest = *time};
    case Operator::kLess:
    case Operator::kLessOrEqual:
      return {.latest = *time};
    default:
      return {};
  }
}

}  // namespace

TimeRange TimeRangeOf(const QueryNode& query) {
  if (Compares(query, "timestamp")) return TimeRangeOfComparison(query);
  if (query.kind == QueryNode::Kind::kNot || query.children.empty()) return {};
  TimeRange range = TimeRangeOf(query.children.front());
  for (size_t i = 1; i < query.children.size(); ++i) {
    const TimeRange other = TimeRangeOf(query.children[i]);
    range = query.kind == QueryNode::Kind::kAll
                ? TimeRange{.earliest = std::max(range.earliest, other.earliest),
                            .latest = std::min(range.latest, other.latest)}
                : TimeRange{.earliest = std::min(range.earliest, other.earliest),
                            .latest = std::max(range.latest, other.latest)};
  }
  return range;
}

std::optional<Strings> JobsOf(const QueryNode& query) {
  if (Compares(query, "resource.labels.job_id") && query.op == Operator::kEqual)
    return Strings{query.value};
  if (query.kind == QueryNode::Kind::kAll) {
    for (const QueryNode& child : query.children) {
      if (std::optional<Strings> jobs = JobsOf(child)) return jobs;
    }
  }
  if (query.kind != QueryNode::Kind::kAny) return std::nullopt;
  Strings all;
  for (const QueryNode& child : query.children) {
    const std::optional<Strings> jobs = JobsOf(child);
    if (!jobs) return std::nullopt;
    all.insert(all.end(), jobs->begin(), jobs->end());
  }
  return all;
}

}  // namespace shunter::logs
