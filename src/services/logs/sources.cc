#include "services/logs/sources.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/crypto.h"
#include "services/logs/entry_files.h"
#include "services/logs/job_logs.h"

namespace shunter::logs {
namespace {

// `like` has the project and the job.
Status AddSources(const std::string& folder, const Source& like, bool with_trials,
                  std::vector<Source>& sources) {
  ASSIGN_OR_RETURN(const Strings files, FilesIn(folder));
  for (const std::string& file : files) {
    if (!with_trials && !TrialOf(file).empty()) continue;
    if (KindOfFile(BaseName(file)) == EntryFile::kCopies) continue;
    Source& source = sources.emplace_back(like);
    source.tag = Sha256(Format("{}/{}", like.job_id, file)).substr(0, 12);
    source.path = JoinPath(folder, file);
    source.trial_id = TrialOf(file);
  }
  return OkStatus();
}

}  // namespace

bool Source::HoldsEntries() const { return KindOfFile(BaseName(path)) != EntryFile::kNone; }

std::string Source::Task() const {
  const std::string name = BaseName(path);
  const bool is_own = name.starts_with(kServiceTask) || name.ends_with(".engine.log");
  return TaskOf(name, is_own ? supervisor::LogStream::kInfo : supervisor::LogStream::kStdout);
}

StatusOr<Strings> ProjectIdsOf(const Parts& parts,
                               const google::protobuf::RepeatedPtrField<std::string>& names) {
  constexpr int kMaxNames = 100;
  if (names.empty() || names.size() > kMaxNames)
    return InvalidArgument("resourceNames must name from 1 to {} projects.", kMaxNames);
  Strings ids;
  for (const std::string& name : names) {
    std::string_view project = name;
    if (!ConsumePrefix(project, "projects/"))
      return InvalidArgument("{} is not projects/PROJECT.", Quoted(name));
    ASSIGN_OR_RETURN(ids.emplace_back(), parts.project_id_of(std::string(Cut(project, "/").first)));
  }
  return ids;
}

StatusOr<std::vector<Source>> FindSources(const Parts& parts, const Strings& project_ids,
                                          const std::optional<Strings>& jobs, size_t limit) {
  std::vector<Source> sources;
  for (const std::string& project_id : project_ids) {
    const std::string folder = JobFolder(parts.root, resource::ProjectNumber(project_id), "");
    RETURN_IF_ERROR(AddSources(JoinPath(folder, kProjectEntries), {.project_id = project_id},
                               /*with_trials=*/false, sources));
    for (const std::string& job : jobs ? *jobs : ListFolder(folder).value_or(Strings())) {
      if (!jobs && job == kProjectEntries) continue;
      const std::string id = IsDigits(job) ? job : parts.job_id_of(project_id, job);
      if (id.empty()) continue;
      // Across all jobs, a trial's lines come once, as those of its custom job.
      RETURN_IF_ERROR(AddSources(JoinPath(folder, id), {.project_id = project_id, .job_id = job},
                                 /*with_trials=*/jobs.has_value(), sources));
      if (!jobs && sources.size() > limit) {
        return InvalidArgument(
            "That would read over {} log files. Add resource.labels.job_id=\"ID\" to the filter.",
            limit);
      }
    }
  }
  std::ranges::sort(sources, {}, [](const Source& one) { return std::tie(one.tag, one.path); });
  // A project or a job that is named twice would give each entry twice, and a token that leads in
  // circles.
  sources.erase(std::ranges::unique(sources, {}, &Source::path).begin(), sources.end());
  return sources;
}

std::string InsertId(Nanos time, std::string_view tag) { return Format("{:019}{}", time, tag); }

std::optional<LogEntry> EntryOf(const Source& source, const supervisor::LogRecord& record) {
  const std::string task = TaskOf(BaseName(source.path), record.stream);
  LogEntry entry;
  if (record.stream == supervisor::LogStream::kEntry) {
    if (!DecodeEntry(record.text, entry)) return std::nullopt;
    if (entry.has_resource()) return entry;
  } else {
    ReadLine(record, entry);
    entry.set_log_name(Format("projects/{}/logs/{}", source.project_id, task));
    *entry.mutable_timestamp() = resource::ToTimestamp(record.time);
    *entry.mutable_receive_timestamp() = entry.timestamp();
    entry.set_insert_id(InsertId(record.time, source.tag));
  }
  entry.mutable_resource()->set_type("ml_job");
  entry.mutable_resource()->mutable_labels()->insert(
      {{"project_id", source.project_id}, {"job_id", source.job_id}, {"task_name", task}});
  entry.mutable_labels()->insert({"ml.googleapis.com/trial_id", source.trial_id});
  return entry;
}

}  // namespace shunter::logs
