// What a replica writes: event files, its log, and reports of metrics.

#include "fuzz/scratch.h"
#include "fuzz/targets.h"
#include "node/gpus/nvidia_smi.h"
#include "node/supervisor/log_file.h"
#include "node/supervisor/replica_status.h"
#include "services/tracking/events/entry.h"
#include "services/tracking/events/record_reader.h"
#include "services/tuning/printed_metrics.h"
#include "services/tuning/reports.h"

namespace shunter::fuzz {
namespace {

const Scratch& Folder() {
  static const Scratch kFolder;
  return kFolder;
}

void ReadEntry(const events::Entry& entry) {
  events::ScalarOf(entry);
  const std::optional<events::Value> value = events::ValueOf(entry);
  if (!value) return;
  events::ForEachEntry(
      events::EncodeEvent("tag", entry.step, 0, *value),
      [&](const events::Entry& again) { Require(again.step == entry.step, "a step reads back"); });
}

std::string WithoutLineEnds(std::string_view text) {
  return ReplaceAll(ReplaceAll(text, "\n", ""), "\r", "");
}

}  // namespace

// No mutation would get past a checksum, so the input is framed as a record, and then follows bare.
void EventFile(std::string_view input) {
  const std::string path = Folder().Write("events", events::FrameRecord(input).append(input));
  events::RecordReader::Position position;
  int records = 0;
  const Status read = events::RecordReader(path, &position).ReadNew([&](std::string_view record) {
    Require(records++ > 0 || record == input, "a record reads back");
    events::ForEachEntry(record, ReadEntry);
    return true;
  });
  Require(records > 0, "a sound record is read: " + MessageOf(read));
}

void ReplicaOutput(std::string_view input) {
  const std::string path = Folder().Write("log", "");
  supervisor::LogWriter log = Needed(supervisor::LogWriter::Open(path));
  supervisor::LineSplitter lines(supervisor::LogStream::kStdout, &log);
  lines.Feed(input.substr(0, input.size() / 2));
  lines.Feed(input.substr(input.size() / 2));
  lines.Finish();
  Require(log.Flush().ok(), "the log is written");
  std::string logged;
  for (const std::string& line : Split(Needed(ReadFile(path)), '\n'))
    logged += supervisor::ParseLogRecord(line).value_or(supervisor::LogRecord()).text;
  Require(logged == WithoutLineEnds(input), "a log loses no byte");

  // A replica can reach these files too.
  Require(supervisor::LogWriter::Open(Folder().Write("log", input)).ok(),
          "any log can be continued");
  Needed(supervisor::ReadStatus(path)).exit.Describe();

  // An image brings its own nvidia-smi.
  for (const node::Gpu& gpu : node::ParseGpus(input, input))
    Require(gpu.IsNamed(gpu.index) && gpu.IsNamed(gpu.uuid), "a GPU answers to its names");

  vertex::StudySpec study;
  study.add_metrics()->set_metric_id("loss");
  TrialReports reports;
  tuning::Absorb({.text = input, .read_time = kHour, .others = tuning::OtherMetrics::kKeep}, study,
                 reports);
  static const std::vector<spec::MetricPattern> kPatterns = {
      Needed(spec::MetricPattern::Parse(R"(loss=(?P<step>\d*)=(\S*))"))};
  for (const std::string& line : Split(input, '\n'))
    tuning::AbsorbLine({.text = line}, kPatterns, study, reports);
  tuning::MeasurementsOf(study, reports);
  tuning::WhyNoResult(study, reports, tuning::LatestOfEach(study, reports),
                      tuning::UnreadableLine(input));
}

}  // namespace shunter::fuzz
