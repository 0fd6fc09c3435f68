#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "node/supervisor/log_file.h"

// A job's log is a folder: a file for each replica of each attempt, written by its supervisor, and
// one for the service. Nothing is copied into the database, so a crash of the service loses
// nothing. A tuning job's folder has a link, `trial-ID`, to that of each trial's custom job.
namespace shunter::logs {

inline constexpr std::string_view kServiceTask = "service";

std::string JobFolder(const std::string& root, std::string_view project_number,
                      std::string_view job_id);

// Makes the link for a trial, in place of any that is there.
Status LinkTrial(const std::string& folder, std::string_view trial_id, std::string_view job_id);
// By their paths from `folder`. They are those of all its trials, unless `trials` names some.
StatusOr<Strings> FilesIn(const std::string& folder,
                          const std::optional<Strings>& trials = std::nullopt);
// The trial that one of those files belongs to, or "".
std::string TrialOf(std::string_view file_name);

// Whom a record in the file `file_name` is from: a replica, or the service.
std::string TaskOf(std::string_view file_name, supervisor::LogStream stream);

struct ServiceLine {
  supervisor::LogStream stream = supervisor::LogStream::kInfo;
  std::string text;
};

// Adds nothing if the service's file already ends in these lines, so a step that is repeated after
// a crash is told once. One thread writes to a folder at a time.
Status AppendServiceLines(const std::string& folder, const std::vector<ServiceLine>& lines);

// The last lines that a replica itself wrote, oldest first, within both limits.
Strings LastOutput(const std::string& file, size_t most_lines, size_t most_bytes);

struct JobLine {
  Nanos time = 0;
  std::string task;
  supervisor::LogStream stream = supervisor::LogStream::kStdout;
  std::string text;
  std::string trial;
};

// How far each file has been read, by its name. It does not depend on any clock.
using Cursor = std::map<std::string, int64_t>;

struct Batch {
  std::vector<JobLine> lines;
  bool more = false;
};

// The lines after `cursor`, up to about a megabyte of them. It moves the cursor past them.
// With `trials` it reads only those, and the cursor forgets earlier ones that are not among them.
StatusOr<Batch> ReadAfter(const std::string& folder, Cursor& cursor,
                          const std::optional<Strings>& trials = std::nullopt);
// The cursor that has `line_count` lines after it.
StatusOr<Cursor> CursorBeforeLast(const std::string& folder, int64_t line_count);

}  // namespace shunter::logs
