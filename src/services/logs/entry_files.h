#pragma once

#include <string>
#include <string_view>

#include "base/status.h"

// Where the entries that come through the API are kept. Each log has a file of its own in a folder,
// and in a job's folder one for each replica. So deleting a log is removing its files.
namespace shunter::logs {

// Beside the folders of a project's jobs, it holds the entries that belong to no job.
inline constexpr std::string_view kProjectEntries = "entries";

enum class EntryFile : uint8_t {
  kNone,
  kEntries,
  // What a replica wrote about another resource or project. The entries themselves are in that
  // project's folder, and these copies are only for those who read the job's log.
  kCopies,
};

EntryFile KindOfFile(std::string_view file_name);

// How the name of a log's file begins. The rest is random, so that no reader's offset in a deleted
// file is taken for one in its successor.
std::string EntryFilePrefix(EntryFile kind, std::string_view task, std::string_view log_id);
std::string NewEntryFileName(const std::string& prefix);
bool IsFileOfLog(std::string_view file_name, std::string_view log_id);

struct LogName {
  // An id or a number.
  std::string project;
  // Percent-encoded.
  std::string id;
};

StatusOr<LogName> ParseLogName(std::string_view name);

}  // namespace shunter::logs
