#include "services/tuning/summaries.h"

#include <algorithm>

#include "services/tuning/reports.h"

namespace shunter::tuning {
namespace {

constexpr int kAfterEveryReplica = INT32_MAX;

}  // namespace

Summaries::Summaries(std::string folder, const TrialReports& known, Nanos begin)
    : reader_(std::move(folder)), after_(static_cast<double>(begin) / kSecond) {
  for (const auto& [tag, series] : known.series()) {
    if (series.rank() != kAfterEveryReplica) continue;
    for (const auto& report : series.reports()) after_ = std::max(after_, report.timestamp());
  }
}

bool Summaries::Read(const vertex::StudySpec& spec, Nanos start_time, TrialReports& reports) {
  bool changed = false;
  std::map<std::string, std::vector<TrialReports::Report>> by_tag;
  reader_.ReadNew([&](const events::Scalar& scalar) {
    if (!(scalar.wall_time > after_)) return;
    const std::string tag(scalar.tag);
    if (std::ranges::count(spec.metrics(), tag, &spec::MetricSpec::metric_id) == 0) {
      changed = NoteOtherTag(ToUtf8(tag), reports) || changed;
      return;
    }
    TrialReports::Report& report = by_tag[tag].emplace_back();
    report.set_timestamp(scalar.wall_time);
    report.set_step(std::max<int64_t>(scalar.step, 0));
    report.set_value(scalar.value);
    report.set_elapsed_nanos(ElapsedAt(scalar.wall_time, start_time, NowNanos()));
  });
  for (const spec::MetricSpec& metric : spec.metrics()) {
    std::vector<TrialReports::Report>& fresh = by_tag[metric.metric_id()];
    if (fresh.empty()) continue;
    TrialReports::Series& series = (*reports.mutable_series())[metric.metric_id()];
    if (series.reports().empty()) series.set_rank(kAfterEveryReplica);
    if (series.rank() != kAfterEveryReplica) continue;
    std::ranges::stable_sort(fresh, {}, &TrialReports::Report::timestamp);
    changed = Extend(metric, fresh, series) || changed;
  }
  return changed;
}

}  // namespace shunter::tuning
