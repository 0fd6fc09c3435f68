#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/spec/metric_patterns.h"
#include "services/tuning/reports.h"

// The metrics that a trial prints, and that the job's patterns find in its log.
namespace shunter::tuning {

// One line of a replica's output.
struct PrintedLine {
  int rank = 0;
  std::string_view text;
  // Since the trial's start.
  Nanos elapsed = 0;
};

// Says whether the line held anything new.
bool AbsorbLine(const PrintedLine& line, const std::vector<spec::MetricPattern>& patterns,
                const vertex::StudySpec& spec, TrialReports& reports);

// The same for the lines in the trial's log folder that `reports` has not yet taken in.
bool ReadPrintedMetrics(const std::string& log_folder, const vertex::CustomJob& custom,
                        const std::vector<spec::MetricPattern>& patterns,
                        const vertex::StudySpec& spec, Nanos start_time, TrialReports& reports);

// Why a pattern found no value, or "" if each found one.
std::string WhyNotPrinted(const std::vector<spec::MetricPattern>& patterns,
                          const TrialReports& reports);

}  // namespace shunter::tuning
