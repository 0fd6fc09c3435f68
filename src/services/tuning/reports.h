#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/spec/study_shape.h"
#include "base/clock.h"
#include "proto/records.pb.h"

// The metric files of cloudml-hypertune. Each report empties the file and writes the latest lines
// again, so a file is merged into what is known, and may be empty or cut short at any moment.
namespace shunter::tuning {

// For each metric. Past it they are thinned evenly in time, but the best and the last stay.
inline constexpr int kMaxReports = 2000;

// Each source of reports has a rank, and a metric is taken from the lowest that has it. A metric
// file has the rank of its replica. The ranks of output and of event files begin at these.
inline constexpr int kFirstPrintedRank = -(1 << 20);
inline constexpr int kFirstEventRank = 1 << 30;

// What becomes of a metric that the study does not name.
enum class OtherMetrics : uint8_t { kNote, kKeep };

struct MetricFile {
  // Of the replica that wrote it.
  int rank = 0;
  std::string_view text;
  // When the trial started, and when the file was read.
  Nanos start_time = 0;
  Nanos read_time = 0;
  OtherMetrics others = OtherMetrics::kNote;
};

// Says whether the file held anything new.
bool Absorb(const MetricFile& file, const vertex::StudySpec& spec, TrialReports& reports);
// The parts of that which other sources of reports share. The two that add say whether they did.
Nanos ElapsedAt(double timestamp, Nanos start_time, Nanos read_time);
// The series for a source of this rank to add to, or null if a lower rank has the metric.
TrialReports::Series* SeriesFor(const std::string& metric_id, int rank, TrialReports& reports);
bool Extend(const vertex::StudySpec::MetricSpec& metric,
            std::span<const TrialReports::Report> fresh, TrialReports::Series& series);
bool NoteOtherTag(const std::string& tag, TrialReports& reports);

// The first line that is not a report, or "".
std::string_view UnreadableLine(std::string_view text);

// In the order in which they were made, each later than the last. Metrics that were reported one
// after another for one step share a measurement.
std::vector<vertex::Measurement> MeasurementsOf(const vertex::StudySpec& spec,
                                                const TrialReports& reports);

// The last value of every metric, at the step and time of the objective's.
vertex::Measurement LatestOfEach(const vertex::StudySpec& spec, const TrialReports& reports);

// Why a trial whose program is done has no result, or "" if `final_measurement` is one.
std::string WhyNoResult(const vertex::StudySpec& spec, const TrialReports& reports,
                        const vertex::Measurement& final_measurement,
                        std::string_view unreadable_line);

}  // namespace shunter::tuning
