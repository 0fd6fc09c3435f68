#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/terminal.h"
#include "cli/views/trial_table.h"
#include "client/job_client.h"

namespace shunter::cli {

// Shows how a tuning job is getting on: on a terminal as a table that stays below its output, and
// elsewhere as a line for each thing that happens. All of it goes to standard error.
class TuningView {
 public:
  // `progress` must outlive it. Nothing is told of the trials that have ended already.
  explicit TuningView(const client::JobClient::Progress* progress) : progress_(progress) {
    for (const vertex::Trial& trial : progress->trials)
      told_.push_back({.end = spec::HasEnded(trial.state())});
  }

  // For each answer of the watch.
  void Update();
  // Keeps the running times moving between answers.
  void Tick();
  // Before anything else is written to the terminal.
  void Hide() { panel_.Erase(); }

  // Leaves out a warning that every trial would repeat.
  std::vector<client::LogLine> Worthwhile(const std::vector<client::LogLine>& lines);

 private:
  // What has been said of a trial.
  struct Told {
    bool start = false;
    bool stop = false;
    bool end = false;
    Nanos last_measurement = -1;
  };

  void Narrate(const TrialTable& table, int total);
  void Draw(const TrialTable& table, int total);

  const client::JobClient::Progress* progress_;
  Panel panel_;
  Nanos last_drawn_ = 0;
  std::vector<Told> told_;
  std::set<std::string> warnings_;
};

}  // namespace shunter::cli
