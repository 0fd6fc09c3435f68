#pragma once

#include <string>
#include <vector>

#include "services/jobs/job_paths.h"
#include "services/tracking/events/scalar_reader.h"
#include "services/tuning/reports.h"

namespace shunter::tuning {

// The metrics in a trial's TensorBoard event files, which may lie in its output, in its working
// folder, or in a folder that it is given as a flag.
//
// Other trials may write to the last two as well. A writer puts its host's name in a file's name,
// and each trial has hosts of its own, which tells their files apart.
class Summaries {
 public:
  // `runs_alone` says that the search runs no other trial at the same time.
  Summaries(const vertex::CustomJob& custom, const jobs::JobPaths& paths, bool runs_alone);

  // Searching folders is slow, so while the trial runs it is done only now and then.
  bool IsDue() const { return NowNanos() >= next_read_; }
  // Takes the values of `metrics` that are new to `reports`, and says whether there were any.
  bool Read(const vertex::StudySpec& spec, const std::vector<const spec::MetricSpec*>& metrics,
            Nanos start_time, TrialReports& reports);
  // Why event files may have been missed, or "".
  const std::string& Trouble() const { return trouble_; }

 private:
  struct Folder {
    events::ScalarReader reader;
    bool is_shared = false;
  };

  // The rank of the replica that wrote a file, if its name tells.
  std::optional<int> WriterOf(std::string_view file) const;
  bool IsWorthReading(const std::string& path, bool is_folder, bool is_shared);
  int RankOf(const events::Scalar& scalar, bool is_shared) const;

  std::vector<Folder> folders_;
  // For a member's trial, the folders of the buckets that it names. No file outside them is read.
  Strings fences_;
  // By rank.
  Strings hostnames_;
  // Events from before it are those of an earlier job in the same folder.
  Nanos create_time_;
  bool runs_alone_;
  bool follows_ml_engine_;
  Nanos next_read_;
  std::string trouble_;
};

}  // namespace shunter::tuning
