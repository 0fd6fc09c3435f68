#include "cli/views/tuning_view.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/spec/predictions.h"

namespace shunter::cli {
namespace {

using vertex::Trial;

int64_t EndedCount(const std::vector<Trial>& trials) {
  return std::ranges::count_if(trials,
                               [](const Trial& one) { return spec::HasEnded(one.state()); });
}

std::string Summary(const TrialTable& table, int total) {
  const int64_t infeasible = std::ranges::count(*table.trials, Trial::INFEASIBLE, &Trial::state);
  return Format("{} of {} done{}", EndedCount(*table.trials), Counted(total, "trial"),
                infeasible == 0 ? "" : Format(", {} infeasible", infeasible));
}

// The best, those that run, and then the newest.
std::vector<size_t> MostTelling(const TrialTable& table, size_t room) {
  const std::vector<Trial>& trials = *table.trials;
  std::vector<size_t> indexes = table.Everything();
  const auto rank = [&](size_t i) {
    const bool first_best = !table.best.empty() && i == table.best[0];
    return std::tuple(first_best, !spec::HasEnded(trials[i].state()), i);
  };
  std::ranges::sort(indexes, std::greater(), rank);
  indexes.resize(std::min(indexes.size(), room));
  std::ranges::sort(indexes);
  return indexes;
}

}  // namespace

void TuningView::Update() {
  const std::optional<vertex::HyperparameterTuningJob>& job = progress_->job.tuning;
  if (!job) return;
  const TrialTable table(job->study_spec(), progress_->trials);
  if (Panel::IsPossible()) {
    Draw(table, job->max_trial_count());
  } else {
    Narrate(table, job->max_trial_count());
  }
}

void TuningView::Tick() {
  if (Panel::IsPossible() && NowNanos() > last_drawn_ + kSecond) Update();
}

void TuningView::Narrate(const TrialTable& table, int total) {
  told_.resize(table.trials->size());
  bool any_ended = false;
  for (size_t i = 0; i < told_.size(); ++i) {
    const Trial& trial = (*table.trials)[i];
    Told& told = told_[i];
    if (told.end) continue;
    const auto say = [&](std::string_view text) {
      Notice(Printable(Format("Trial {}{}", trial.id(), text)));
    };
    if (!std::exchange(told.start, true))
      say(trial.parameters().empty() ? " begins." : " begins: " + table.DescribeParameters(trial));
    const Nanos told_until = told.last_measurement;
    for (const vertex::Measurement& measurement : trial.measurements()) {
      const Nanos elapsed = resource::FromDuration(measurement.elapsed_duration());
      if (elapsed <= told_until || spec::IsPredicted(measurement)) continue;
      say(Format(", step {}: {}", measurement.step_count(), DescribeMetrics(measurement)));
      told.last_measurement = std::max(told.last_measurement, elapsed);
    }
    if (trial.state() == Trial::STOPPING && !std::exchange(told.stop, true))
      say(" is being stopped early.");
    if (trial.state() == Trial::SUCCEEDED) say(" succeeded.");
    told.end = spec::HasEnded(trial.state());
    any_ended = any_ended || told.end;
  }
  if (!any_ended || spec::HasEnded(progress_->job.common.state())) return;
  const std::string best = table.DescribeBest();
  Notice(Printable(Summary(table, total) + (best.empty() ? "" : ". Best so far: " + best)));
}

void TuningView::Draw(const TrialTable& table, int total) {
  constexpr int64_t kBarWidth = 24;
  constexpr size_t kMaxRows = 12;
  const int64_t filled = kBarWidth * EndedCount(*table.trials) / std::max(total, 1);
  const Nanos elapsed = NowNanos() - resource::FromTimestamp(progress_->job.common.create_time());
  Strings lines = {""};
  const size_t room = std::clamp<size_t>(Panel::Height(), 6, kMaxRows + 5) - 5;
  std::ranges::move(Columns(table.Rows(MostTelling(table, room))), std::back_inserter(lines));
  lines.push_back(Format("[{}{}] {}, {}", std::string(filled, '#'),
                         std::string(kBarWidth - filled, '.'), Summary(table, total),
                         FormatDuration(elapsed)));
  if (const std::string best = table.DescribeBest(); !best.empty())
    lines.push_back("Best so far: " + best);
  panel_.Draw(lines);
  last_drawn_ = NowNanos();
}

std::vector<client::LogLine> TuningView::Worthwhile(const std::vector<client::LogLine>& lines) {
  std::vector<client::LogLine> kept;
  for (const client::LogLine& line : lines) {
    const bool may_repeat = line.stream == "warning" || line.stream == "progress";
    if (may_repeat && !warnings_.emplace(line.text).second) continue;
    kept.push_back(line);
    // Why a search ends before its count is told as such a line.
    if (line.stream == "info" && line.trial.empty() && !line.text.starts_with("Job "))
      kept.back().stream = "notice";
  }
  return kept;
}

}  // namespace shunter::cli
