#include "services/tuning/printed_metrics.h"

#include <algorithm>

#include "services/jobs/roster.h"
#include "services/logs/job_logs.h"
#include "services/logs/plain_text.h"
#include "services/logs/record_content.h"

namespace shunter::tuning {
namespace {

// A pattern such as (\S+) also takes what surrounds a number, as in `0.9,` or `tensor(0.9)`.
std::optional<double> NumberIn(std::string_view text) {
  text.remove_prefix(text.find_last_of("([{") + 1);
  text.remove_prefix(std::min(text.find_first_not_of("'\" "), text.size()));
  return ParseDouble(text.substr(0, text.find_last_not_of(".,;:%|)]}'\" ") + 1));
}

// tqdm, which Lightning and Transformers use too, draws its bar again many times a second.
bool IsProgressBar(std::string_view line) {
  return Contains(line, "%|") || Contains(line, "it/s") || Contains(line, "s/it");
}

bool TakeMatch(const spec::MetricPattern::Match& match, const PrintedLine& line,
               const spec::MetricSpec& metric, TrialReports& reports) {
  const std::optional<double> value = NumberIn(match.value);
  if (!value)
    return reports.mutable_not_numbers()->insert({metric.metric_id(), Quoted(match.value)}).second;
  TrialReports::Series* series =
      SeriesFor(metric.metric_id(), kFirstPrintedRank + line.rank, reports);
  if (series == nullptr) return false;
  const TrialReports::Report* last =
      series->reports().empty() ? nullptr : &*series->reports().rbegin();
  const std::optional<int64_t> step = ParseInt(Trim(match.step));
  const bool is_drawn_again = last != nullptr && last->value() == *value &&
                              (step ? *step == last->step() : IsProgressBar(line.text));
  if (is_drawn_again) return false;
  constexpr int64_t kLastStep = INT64_MAX - 1;
  TrialReports::Report report;
  report.set_step(
      std::clamp<int64_t>(step.value_or(last == nullptr ? 1 : last->step() + 1), 0, kLastStep));
  report.set_value(*value);
  report.set_elapsed_nanos(line.elapsed - (line.elapsed % kMicrosecond));
  return Extend(metric, {&report, 1}, *series);
}

}  // namespace

bool AbsorbLine(const PrintedLine& line, const std::vector<spec::MetricPattern>& patterns,
                const vertex::StudySpec& spec, TrialReports& reports) {
  const std::string text = logs::PlainText(line.text);
  bool changed = false;
  for (const spec::MetricPattern& pattern : patterns) {
    const std::optional<spec::MetricPattern::Match> match = pattern.Find(text);
    if (!match) continue;
    const auto metric =
        std::ranges::find(spec.metrics(), pattern.MetricId(), &spec::MetricSpec::metric_id);
    if (metric != spec.metrics().end())
      changed = TakeMatch(*match, line, *metric, reports) || changed;
  }
  return changed;
}

bool ReadPrintedMetrics(const std::string& log_folder, const vertex::CustomJob& custom,
                        const std::vector<spec::MetricPattern>& patterns,
                        const vertex::StudySpec& spec, Nanos start_time, TrialReports& reports) {
  using supervisor::LogStream;
  std::map<std::string, int> rank_of_task;
  for (int rank = 0; const jobs::Member& member : jobs::RosterOf(custom.job_spec()))
    rank_of_task[member.Name()] = rank++;
  Strings files;
  std::map<std::string, int> rank_of_file;
  for (const std::string& file : logs::FilesIn(log_folder).value_or(Strings())) {
    const auto rank = rank_of_task.find(logs::TaskOf(file, LogStream::kStdout));
    if (rank != rank_of_task.end()) rank_of_file[files.emplace_back(file)] = rank->second;
  }

  bool changed = false;
  const auto visit = [&](const std::string& file, const supervisor::LogRecord& record) {
    if (!logs::IsReplicaOutput(record.stream)) return true;
    const auto absorb = [&](std::string_view text) {
      const PrintedLine line{.rank = rank_of_file[file],
                             .text = text,
                             .elapsed = std::max(record.time, start_time) - start_time};
      changed = AbsorbLine(line, patterns, spec, reports) || changed;
    };
    if (const std::optional<logs::LoggedMessage> message = logs::MessageIn(record)) {
      for (const std::string& line : Split(message->text, '\n')) absorb(line);
    } else {
      absorb(record.text);
    }
    return true;
  };
  logs::Cursor cursor(reports.log_offsets().begin(), reports.log_offsets().end());
  // After an error the cursor is where the reading stopped, and the next look goes on from there.
  logs::Scan(log_folder, files, logs::Direction::kForward, cursor, visit).IgnoreError();
  *reports.mutable_log_offsets() = {cursor.begin(), cursor.end()};
  return changed;
}

std::string WhyNotPrinted(const std::vector<spec::MetricPattern>& patterns,
                          const TrialReports& reports) {
  for (const spec::MetricPattern& pattern : patterns) {
    const std::string& id = pattern.MetricId();
    if (reports.series().contains(id)) continue;
    const std::string which =
        Format("The pattern for {}, {},", Quoted(id), ShellQuoted(pattern.Expression()));
    if (!reports.not_numbers().contains(id))
      return Format("{} matched no line of its output. Make it fit what the program prints.",
                    which);
    return Format("{} captured {}, which is not a number. Put only the number in parentheses.",
                  which, reports.not_numbers().at(id));
  }
  return "";
}

}  // namespace shunter::tuning
