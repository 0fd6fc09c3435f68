#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "services/logs/file_reader.h"

// A job's log is a folder: a file for each replica of each attempt, written by its supervisor, and
// one for the service. Entries that replicas send through the API have files there too
// (entry_files.h). Nothing is copied into the database, so a crash of the service loses
// nothing. A tuning job's folder has a link, `trial-ID`, to that of each trial's custom job.
namespace shunter::logs {

inline constexpr std::string_view kServiceTask = "service";

// As opposed to what shunter says about it.
bool IsReplicaOutput(supervisor::LogStream stream);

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

// How far each file has been read, by its name. It does not depend on any clock.
using Cursor = std::map<std::string, int64_t>;

// Takes a record and the name of its file, and says whether to go on.
using RecordVisitor = std::function<bool(const std::string&, const supervisor::LogRecord&)>;

// Visits the records of these files of `folder` from `cursor` on, and moves the cursor past them.
// Says whether the visitor stopped it.
StatusOr<bool> Scan(const std::string& folder, const Strings& files, Direction direction,
                    Cursor& cursor, const RecordVisitor& visit);
// The cursor that has `line_count` lines of these files after it.
StatusOr<Cursor> CursorBeforeLast(const std::string& folder, const Strings& files,
                                  int64_t line_count);
// So that following thousands of trials costs no more than following those that run, which `trials`
// are.
void ForgetEarlierTrials(const Strings& trials, Cursor& cursor);

}  // namespace shunter::logs
