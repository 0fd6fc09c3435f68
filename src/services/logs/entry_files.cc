#include "services/logs/entry_files.h"

#include <re2/re2.h>

#include "base/crypto.h"
#include "base/encoding.h"

namespace shunter::logs {
namespace {

std::string LogTag(std::string_view log_id) { return Format(".{:.24}.", Sha256(log_id)); }

}  // namespace

EntryFile KindOfFile(std::string_view file_name) {
  if (file_name.starts_with("entries.")) return EntryFile::kEntries;
  return file_name.starts_with("copies.") ? EntryFile::kCopies : EntryFile::kNone;
}

std::string EntryFilePrefix(EntryFile kind, std::string_view task, std::string_view log_id) {
  return Format("{}.{}{}", kind == EntryFile::kCopies ? "copies" : "entries", task, LogTag(log_id));
}

std::string NewEntryFileName(const std::string& prefix) { return prefix + RandomHex(4) + ".log"; }

bool IsFileOfLog(std::string_view file_name, std::string_view log_id) {
  return KindOfFile(file_name) == EntryFile::kEntries && Contains(file_name, LogTag(log_id));
}

StatusOr<LogName> ParseLogName(std::string_view name) {
  static const RE2 kName("/?projects/([^/]+)/logs/([^/]+)");
  static const RE2 kId(R"([\w/.\-]{1,511})");
  LogName parsed;
  if (!RE2::FullMatch(name, kName, &parsed.project, &parsed.id)) {
    return InvalidArgument(
        "The log name {} is not projects/PROJECT/logs/ID. A slash in the id is written %2F.",
        Quoted(name));
  }
  const std::string id = PercentDecode(parsed.id);
  if (!RE2::FullMatch(id, kId)) {
    return InvalidArgument(
        "The log id {} must be at most 511 letters, digits, slashes, underscores, hyphens and "
        "dots.",
        Quoted(id));
  }
  parsed.id = PercentEncode(id);
  return parsed;
}

}  // namespace shunter::logs
