#include "services/tuning/reports.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "api/resource/fields.h"
#include "api/spec/check_study.h"
#include "base/json.h"
#include "services/studies/results.h"

namespace shunter::tuning {
namespace {

using Report = TrialReports::Report;
using Series = TrialReports::Series;

constexpr int kMaxOtherTags = 20;
constexpr size_t kMaxSeries = 24;
constexpr size_t kLongestTag = 256;

// hypertune writes its numbers as strings.
std::optional<double> NumberOf(const Json& value) {
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? ParseDouble(value.get<std::string>()) : std::nullopt;
}

double FiniteField(const Json& line, const std::string& key) {
  const double value = NumberOf(JsonField(line, key)).value_or(0);
  return std::isfinite(value) ? std::max(value, 0.0) : 0;
}

StatusOr<Json> ParseLine(std::string_view line) {
  ConsumePrefix(line, "\xEF\xBB\xBF");
  StatusOr<Json> parsed = ParseJsonObject(line);
  if (parsed.ok()) return parsed;
  // Python's json module writes these bare, which is not JSON.
  std::string quoted(line);
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    for (const std::string_view colon : {": ", ":"})
      quoted = ReplaceAll(quoted, Format("{}{}", colon, word), Format(":\"{}\"", word));
  }
  return ParseJsonObject(quoted);
}

// NasMetricsReporter writes further metrics as `key_0` and `value_0`.
void UnpackNasReport(Json& line) {
  for (int i = 0; JsonField(line, Format("key_{}", i)).is_string(); ++i) {
    const std::string key = Format("key_{}", i);
    const std::string value = Format("value_{}", i);
    line.emplace(JsonString(line, key), JsonField(line, value));
    line.erase(key);
    line.erase(value);
  }
}

std::map<std::string, std::vector<Report>> ReportsIn(const MetricFile& file) {
  std::map<std::string, std::vector<Report>> by_tag;
  for (const std::string& text : Split(file.text, '\n')) {
    if (Trim(text).empty()) continue;
    StatusOr<Json> line = ParseLine(text);
    if (!line.ok()) continue;
    if (file.others == OtherMetrics::kKeep) UnpackNasReport(*line);
    Report report;
    report.set_timestamp(FiniteField(*line, "timestamp"));
    report.set_step(static_cast<int64_t>(std::min(FiniteField(*line, "global_step"), 9e18)));
    report.set_elapsed_nanos(ElapsedAt(report.timestamp(), file.start_time, file.read_time));
    for (const auto& item : line->items()) {
      if (spec::IsReportField(item.key())) continue;
      report.set_value(NumberOf(item.value()).value_or(NAN));
      by_tag[item.key()].push_back(report);
    }
  }
  return by_tag;
}

std::pair<double, int64_t> OrderOf(const Report& report) {
  return {report.timestamp(), report.step()};
}

bool IsSame(const Report& one, const Report& other) {
  return OrderOf(one) == OrderOf(other) &&
         (one.value() == other.value() || (std::isnan(one.value()) && std::isnan(other.value())));
}

// Those after the last known one. If that is not there, the file has either moved on past it or is
// only partly written again, and the times tell which.
std::span<const Report> NewOnes(const std::vector<Report>& read, const Series& known) {
  if (known.reports().empty()) return read;
  const Report& last = *known.reports().rbegin();
  // In a file that has lost no line, the place tells apart lines that are alike.
  if (const size_t count = known.reports_size();
      count <= read.size() && IsSame(read[count - 1], last))
    return std::span(read).subspan(count);
  const auto seen = std::ranges::find_if(
      read.rbegin(), read.rend(), [&](const Report& report) { return IsSame(report, last); });
  if (seen != read.rend()) return {seen.base(), read.end()};
  const auto is_new = [&](const Report& report) {
    if (report.timestamp() != last.timestamp()) return report.timestamp() > last.timestamp();
    return std::ranges::none_of(known.reports(),
                                [&](const Report& old) { return IsSame(old, report); });
  };
  return {std::ranges::find_if(read, is_new), read.end()};
}

void Thin(const spec::MetricSpec& metric, Series& series) {
  if (series.reports_size() <= kMaxReports) return;
  auto& reports = *series.mutable_reports();
  const auto loss_of = [&](const Report& report) {
    return std::isfinite(report.value()) ? spec::Oriented(metric, report.value()) : HUGE_VAL;
  };
  const auto best = std::ranges::min_element(reports, {}, loss_of) - reports.begin();
  const Nanos span = reports.rbegin()->elapsed_nanos() - reports[0].elapsed_nanos();
  const Nanos gap = span / (kMaxReports / 2);
  int kept = 1;
  for (int i = 1; i < reports.size(); ++i) {
    const bool spaced = reports[i].elapsed_nanos() - reports[kept - 1].elapsed_nanos() >= gap;
    if (spaced || i == best || i == reports.size() - 1) reports.SwapElements(kept++, i);
  }
  reports.DeleteSubrange(kept, reports.size() - kept);
}

// The ids of those that have reports: the study's in its order, and then the rest by name.
std::vector<const std::string*> ReportedIds(const vertex::StudySpec& spec,
                                            const TrialReports& reports) {
  std::vector<const std::string*> ids;
  for (const auto& [id, series] : reports.series()) {
    if (!series.reports().empty()) ids.push_back(&id);
  }
  std::ranges::sort(ids, {}, [&](const std::string* id) {
    const auto named = std::ranges::find(spec.metrics(), *id, &spec::MetricSpec::metric_id);
    return std::pair(named - spec.metrics().begin(), std::string_view(*id));
  });
  return ids;
}

}  // namespace

bool NoteOtherTag(const std::string& tag, TrialReports& reports) {
  const std::string shown = Quoted(tag);
  if (reports.other_tags_size() == kMaxOtherTags ||
      std::ranges::count(reports.other_tags(), shown) > 0)
    return false;
  reports.add_other_tags(shown);
  return true;
}

Nanos ElapsedAt(double timestamp, Nanos start_time, Nanos read_time) {
  // The trial's own clock is believed only if it names a time when the trial ran.
  const double own = (timestamp * kSecond) - static_cast<double>(start_time);
  const Nanos running = std::max<Nanos>(read_time - start_time, 0);
  const Nanos elapsed =
      own >= 0 && own < static_cast<double>(running) ? static_cast<Nanos>(own) : running;
  return elapsed - (elapsed % kMicrosecond);
}

Series* SeriesFor(const std::string& metric_id, int rank, TrialReports& reports) {
  Series& series = (*reports.mutable_series())[metric_id];
  if (series.reports().empty() || rank < series.rank()) {
    series.clear_reports();
    series.set_rank(rank);
  }
  return rank == series.rank() ? &series : nullptr;
}

bool Extend(const spec::MetricSpec& metric, std::span<const Report> fresh, Series& series) {
  for (Report report : fresh) {
    if (!series.reports().empty()) {
      report.set_elapsed_nanos(std::max(report.elapsed_nanos(),
                                        series.reports().rbegin()->elapsed_nanos() + kMicrosecond));
    }
    *series.add_reports() = std::move(report);
  }
  Thin(metric, series);
  return !fresh.empty();
}

bool Absorb(const MetricFile& file, const vertex::StudySpec& spec, TrialReports& reports) {
  bool changed = false;
  for (auto& [tag, read] : ReportsIn(file)) {
    const auto named = std::ranges::find(spec.metrics(), tag, &spec::MetricSpec::metric_id);
    const bool is_other = named == spec.metrics().end();
    if (is_other) {
      std::erase_if(read, [](const Report& report) { return !std::isfinite(report.value()); });
      const bool has_room = reports.series().size() < kMaxSeries || reports.series().contains(tag);
      if (file.others == OtherMetrics::kNote || read.empty() || !has_room ||
          tag.size() > kLongestTag) {
        changed = NoteOtherTag(tag, reports) || changed;
        continue;
      }
    }
    const spec::MetricSpec& metric = is_other ? spec::MetricSpec::default_instance() : *named;
    // NasMetricsReporter writes 0 for FLOPs that it was not told, which would meet any limit.
    if (file.others == OtherMetrics::kKeep && !is_other && tag == "model_flops")
      std::erase_if(read, [](const Report& report) { return report.value() == 0; });
    if (Series* series = SeriesFor(tag, file.rank, reports))
      changed = Extend(metric, NewOnes(read, *series), *series) || changed;
  }
  return changed;
}

std::string_view UnreadableLine(std::string_view text) {
  while (!text.empty()) {
    const auto [line, rest] = Cut(text, "\n");
    if (!Trim(line).empty() && !ParseLine(line).ok()) return line;
    text = rest;
  }
  return {};
}

std::vector<vertex::Measurement> MeasurementsOf(const vertex::StudySpec& spec,
                                                const TrialReports& reports) {
  std::vector<std::pair<const Report*, const std::string*>> all;
  for (const std::string* id : ReportedIds(spec, reports)) {
    for (const Report& report : reports.series().at(*id).reports()) all.emplace_back(&report, id);
  }
  std::ranges::stable_sort(all, {}, [](const auto& entry) { return entry.first->elapsed_nanos(); });

  std::vector<vertex::Measurement> measurements;
  Nanos elapsed = -kMicrosecond;
  for (const auto& [report, id] : all) {
    if (measurements.empty() || measurements.back().step_count() != report->step() ||
        spec::ValueOf(measurements.back(), *id)) {
      elapsed = std::max(report->elapsed_nanos(), elapsed + kMicrosecond);
      measurements.emplace_back().set_step_count(report->step());
      *measurements.back().mutable_elapsed_duration() = resource::ToDuration(elapsed);
    }
    vertex::Measurement::Metric& metric = *measurements.back().add_metrics();
    metric.set_metric_id(*id);
    metric.set_value(report->value());
  }
  return measurements;
}

vertex::Measurement LatestOfEach(const vertex::StudySpec& spec, const TrialReports& reports) {
  vertex::Measurement latest;
  for (const std::string* id : ReportedIds(spec, reports)) {
    const Report& last = *reports.series().at(*id).reports().rbegin();
    if (latest.metrics().empty()) {
      latest.set_step_count(last.step());
      *latest.mutable_elapsed_duration() = resource::ToDuration(last.elapsed_nanos());
    }
    vertex::Measurement::Metric& metric = *latest.add_metrics();
    metric.set_metric_id(*id);
    metric.set_value(last.value());
  }
  return latest;
}

std::string WhyNoResult(const vertex::StudySpec& spec, const TrialReports& reports,
                        const vertex::Measurement& final_measurement,
                        std::string_view unreadable_line) {
  Strings tags(reports.other_tags().begin(), reports.other_tags().end());
  for (const std::string* id : ReportedIds(spec, reports)) tags.push_back(Quoted(*id));
  const std::string reported = Format("The tags that it reported are {}.", Join(tags, ", "));
  const Strings missing = studies::MissingMetrics(spec, final_measurement);
  if (missing.empty()) {
    const std::string fault = studies::WhyNotFinite(spec, final_measurement);
    return fault.empty() ? "" : Format("{} {}", fault, reported);
  }
  if (!tags.empty()) {
    return Format("It did not report {}. {} Make the tag and the metricId the same.",
                  JoinAlternatives(missing), reported);
  }
  const std::string example = DumpJson({{spec.metrics(0).metric_id(), 0.9}});
  if (!unreadable_line.empty()) {
    return Format(
        "It reported no metric. Its metric file has the line {}, where one such as {} "
        "is expected.",
        Quoted(unreadable_line), example);
  }
  return Format(
      "It reported no metric. Report {} with cloudml-hypertune or a TensorBoard writer, print it "
      "and add --metric, or write a line such as {} to $CLOUD_ML_HP_METRIC_FILE.",
      Join(missing, " and "), example);
}

}  // namespace shunter::tuning
