#include "services/logs/job_logs.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "base/file.h"
#include "services/logs/merged_reader.h"
#include "services/logs/record_content.h"

namespace shunter::logs {
namespace {

using supervisor::LogStream;

constexpr std::string_view kTrialPrefix = "trial-";

// A job can put anything in its folder, and must not spoil a listing that takes in others' logs.
bool IsLog(const std::string& folder, std::string_view name) {
  std::error_code gone;
  return name.ends_with(".log") &&
         is_regular_file(std::filesystem::symlink_status(JoinPath(folder, name), gone));
}

StatusOr<FileReader> FromTheEnd(const std::string& path) {
  ASSIGN_OR_RETURN(const int64_t end, OffsetOfTime(path, kNever));
  return FileReader(path, Direction::kBackward, end);
}

bool EndsIn(const std::string& path, const std::vector<ServiceLine>& lines) {
  StatusOr<FileReader> reader = FromTheEnd(path);
  return reader.ok() &&
         std::ranges::all_of(std::views::reverse(lines), [&](const ServiceLine& line) {
           const auto record = reader->Next().value_or(std::nullopt);
           return record && record->text == line.text;
         });
}

// A job that has not started has no folder.
StatusOr<Strings> NamesIn(const std::string& folder) {
  StatusOr<Strings> names = ListFolder(folder);
  return absl::IsNotFound(names.status()) ? Strings() : names;
}

}  // namespace

bool IsReplicaOutput(LogStream stream) {
  return stream == LogStream::kStdout || stream == LogStream::kStderr ||
         stream == LogStream::kEntry;
}

std::string JobFolder(const std::string& root, std::string_view project_number,
                      std::string_view job_id) {
  return Format("{}/{}/{}", root, project_number, job_id);
}

Status LinkTrial(const std::string& folder, std::string_view trial_id, std::string_view job_id) {
  RETURN_IF_ERROR(MakeFolders(folder));
  const std::string link = Format("{}/{}{}", folder, kTrialPrefix, trial_id);
  unlink(link.c_str());
  if (symlink(Format("../{}", job_id).c_str(), link.c_str()) == 0) return OkStatus();
  return SystemError("Cannot make {}", link);
}

StatusOr<Strings> FilesIn(const std::string& folder, const std::optional<Strings>& trials) {
  Strings names;
  if (trials) {
    const std::string own = Format("{}.log", kServiceTask);
    if (IsLog(folder, own)) names.push_back(own);
    for (const std::string& id : *trials) names.push_back(Format("{}{}", kTrialPrefix, id));
  } else {
    ASSIGN_OR_RETURN(names, NamesIn(folder));
  }
  Strings files;
  for (const std::string& name : names) {
    if (!name.starts_with(kTrialPrefix)) {
      if (IsLog(folder, name)) files.push_back(name);
      continue;
    }
    ASSIGN_OR_RETURN(const Strings inner, NamesIn(Format("{}/{}", folder, name)));
    for (const std::string& file : inner) {
      if (IsLog(JoinPath(folder, name), file)) files.push_back(Format("{}/{}", name, file));
    }
  }
  return files;
}

std::string TrialOf(std::string_view file_name) {
  return ConsumePrefix(file_name, kTrialPrefix) ? std::string(Cut(file_name, "/").first) : "";
}

std::string TaskOf(std::string_view file_name, LogStream stream) {
  return std::string(IsReplicaOutput(stream) ? Cut(Cut(file_name, ".").second, ".").first
                                             : kServiceTask);
}

Status AppendServiceLines(const std::string& folder, const std::vector<ServiceLine>& lines) {
  const std::string path = Format("{}/{}.log", folder, kServiceTask);
  if (lines.empty() || EndsIn(path, lines)) return OkStatus();
  RETURN_IF_ERROR(MakeFolders(folder));
  ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(path));
  for (const auto& [stream, text] : lines) log.Add(stream, ReplaceAll(text, "\n", " "));
  return log.Flush();
}

Strings LastOutput(const std::string& file, size_t most_lines, size_t most_bytes) {
  Strings lines;
  StatusOr<FileReader> reader = FromTheEnd(file);
  while (reader.ok() && lines.size() < most_lines && most_bytes > 0) {
    const auto record = reader->Next().value_or(std::nullopt);
    if (!record) break;
    if (!IsReplicaOutput(record->stream)) continue;
    // An entry may have several, as with a traceback.
    const Strings shown = Split(ShownText(*record), '\n');
    for (const std::string& text : std::views::reverse(shown)) {
      if (lines.size() == most_lines || most_bytes == 0) break;
      const std::string kept = text.substr(0, most_bytes);
      lines.push_back(ToUtf8(kept) + (kept.size() < text.size() ? "..." : ""));
      most_bytes -= kept.size();
    }
  }
  std::ranges::reverse(lines);
  return lines;
}

StatusOr<bool> Scan(const std::string& folder, const Strings& files, Direction direction,
                    Cursor& cursor, const RecordVisitor& visit) {
  std::vector<std::unique_ptr<RecordReader>> readers;
  std::vector<int64_t*> offsets;
  for (const std::string& file : files) {
    offsets.push_back(&cursor[file]);
    readers.push_back(std::make_unique<FileReader>(JoinPath(folder, file), direction,
                                                   std::max<int64_t>(*offsets.back(), 0)));
  }
  for (MergedReader reader(std::move(readers), direction);;) {
    ASSIGN_OR_RETURN(const auto line, reader.Next());
    if (!line) return false;
    *offsets[line->file] = line->next_offset;
    if (!visit(files[line->file], line->record)) return true;
  }
}

StatusOr<Cursor> CursorBeforeLast(const std::string& folder, const Strings& files,
                                  int64_t line_count) {
  Cursor cursor;
  for (const std::string& file : files) {
    ASSIGN_OR_RETURN(cursor[file], OffsetOfTime(JoinPath(folder, file), kNever));
  }
  const auto count = [&](const auto&, const auto&) { return --line_count > 0; };
  if (line_count > 0)
    RETURN_IF_ERROR(Scan(folder, files, Direction::kBackward, cursor, count).status());
  return cursor;
}

void ForgetEarlierTrials(const Strings& trials, Cursor& cursor) {
  int64_t last = 0;
  for (const std::string& id : trials) last = std::max(last, ParseInt(id).value_or(0));
  std::erase_if(cursor, [&](const auto& entry) {
    const std::string id = TrialOf(entry.first);
    return ParseInt(id).value_or(last) < last && std::ranges::count(trials, id) == 0;
  });
}

}  // namespace shunter::logs
