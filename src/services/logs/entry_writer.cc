#include "services/logs/entry_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/crypto.h"
#include "services/logs/entry_check.h"
#include "services/logs/entry_files.h"
#include "services/logs/job_logs.h"
#include "services/logs/record_content.h"
#include "services/logs/sources.h"

namespace shunter::logs {
namespace {

using google::logging::v2::WriteLogEntriesRequest;

// Cloud Logging's limit on a request. Here it counts the defaults that each entry takes on.
constexpr size_t kLargestBatch = size_t{10} << 20U;
constexpr int64_t kMaxEntryFiles = 5000;

// Clients fill in one of the first four when the program names no resource.
bool IsAboutJob(const google::api::MonitoredResource& where, const CallingJob& job) {
  static const Strings kDetected = {"", "global", "gce_instance", "k8s_container"};
  const auto id = where.labels().find("job_id");
  return where.type() == "ml_job" ? id == where.labels().end() || id->second == job.id
                                  : std::ranges::count(kDetected, where.type()) > 0;
}

// A request's entries, sorted into their files.
class Batch {
 public:
  Batch(const Parts* parts, const WriteLogEntriesRequest* request, std::optional<CallingJob> job)
      : parts_(parts), request_(request), job_(std::move(job)) {}

  Status Add(LogEntry entry) {
    if (entry.log_name().empty()) entry.set_log_name(request_->log_name());
    if (!entry.has_resource()) *entry.mutable_resource() = request_->resource();
    entry.mutable_labels()->insert(request_->labels().begin(), request_->labels().end());
    bytes_ += entry.ByteSizeLong();
    RETURN_IF_ERROR(CheckAndClean(job_ ? job_->secrets : Strings(), now_, entry));
    ASSIGN_OR_RETURN(const LogName log, ParseLogName(entry.log_name()));
    ASSIGN_OR_RETURN(const std::string project_id, parts_->project_id_of(log.project));
    entry.set_log_name(Format("projects/{}/logs/{}", project_id, log.id));
    Stamp(entry);

    const std::string number = resource::ProjectNumber(project_id);
    if (job_ && job_->project_number == number && IsAboutJob(entry.resource(), *job_)) {
      // It gets the job's when it is read, under whichever id the job is asked for.
      entry.clear_resource();
      // As with a job's other lines, so that gcloud's stream-logs skips none.
      entry.mutable_timestamp()->set_nanos(entry.timestamp().nanos() | 1);
      AddToJob(*job_, EntryFile::kEntries, log, entry);
      return OkStatus();
    }
    if (entry.resource().type().empty())
      return InvalidArgument(R"(It has no resource. Give one, such as {{"type": "global"}}.)");
    entry.mutable_resource()->mutable_labels()->insert({"project_id", project_id});
    folders_[JobFolder(parts_->root, number, kProjectEntries)]
            [EntryFilePrefix(EntryFile::kEntries, "project", log.id)]
                .push_back(EncodeEntry(entry));
    if (job_) AddToJob(*job_, EntryFile::kCopies, log, entry);
    return OkStatus();
  }

  bool IsTooLarge() const { return bytes_ > kLargestBatch; }
  const auto& Folders() const { return folders_; }

 private:
  // What is supplied rises along the list.
  void Stamp(LogEntry& entry) {
    now_ += 2;
    *entry.mutable_receive_timestamp() = resource::ToTimestamp(now_);
    if (!entry.has_timestamp()) *entry.mutable_timestamp() = entry.receive_timestamp();
    if (entry.insert_id().empty()) entry.set_insert_id(InsertId(now_, tag_));
  }

  void AddToJob(const CallingJob& job, EntryFile kind, const LogName& log, const LogEntry& entry) {
    folders_[JobFolder(parts_->root, job.project_number, job.id)]
            [EntryFilePrefix(kind, job.task, log.id)]
                .push_back(EncodeEntry(entry));
  }

  const Parts* parts_;
  const WriteLogEntriesRequest* request_;
  const std::optional<CallingJob> job_;
  const std::string tag_ = RandomHex(6);
  Nanos now_ = NowNanos() | 1;
  size_t bytes_ = 0;
  std::map<std::string, std::map<std::string, Strings>> folders_;
};

Status SyncFile(const std::string& path) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_WRONLY));
  return fdatasync(file.Get()) == 0 ? OkStatus() : SystemError("Cannot sync {}", path);
}

}  // namespace

Status EntryWriter::Write(const rpc::Caller& caller, const WriteLogEntriesRequest& request) {
  if (request.entries().empty()) return InvalidArgument("The request has no entries.");
  ASSIGN_OR_RETURN(std::optional<CallingJob> job, parts_.job_of(caller));
  Batch batch(&parts_, &request, std::move(job));
  Status refusal;
  google::logging::v2::WriteLogEntriesPartialErrors errors;
  for (int i = 0; i < request.entries_size(); ++i) {
    const Status added = batch.Add(request.entries(i));
    if (batch.IsTooLarge()) {
      return InvalidArgument(
          "With their default names, resources and labels, the entries are over the limit of {} "
          "MiB. Send fewer at a time.",
          kLargestBatch >> 20U);
    }
    if (added.ok()) continue;
    refusal.Update({added.code(), Format("entries[{}] was refused. {}", i, MessageOf(added))});
    if (!request.partial_success()) return refusal;
    (*errors.mutable_log_entry_errors())[i] = rpc::ToProto(added);
  }
  if (!request.dry_run()) {
    for (const auto& [folder, records] : batch.Folders()) RETURN_IF_ERROR(Append(folder, records));
  }
  if (!refusal.ok() && !batch.Folders().empty()) rpc::AddDetail(refusal, errors);
  return refusal;
}

Status EntryWriter::Append(const std::string& folder, const Records& records) {
  Strings paths;
  int64_t added = 0;
  {
    const MutexLock lock(mutex_);
    RETURN_IF_ERROR(MakeFolders(folder));
    ASSIGN_OR_RETURN(Strings names, ListFolder(folder));
    std::erase_if(names, [](const auto& name) { return KindOfFile(name) == EntryFile::kNone; });
    for (const auto& [prefix, texts] : records) {
      const auto found = std::ranges::lower_bound(names, prefix);
      const bool is_there = found != names.end() && found->starts_with(prefix);
      paths.push_back(JoinPath(folder, is_there ? *found : NewEntryFileName(prefix)));
      added += is_there ? 0 : 1;
    }
    if (std::ssize(names) + added > kMaxEntryFiles) {
      return FailedPrecondition(
          "That would be over the limit of {} logs in a project, or in a job's replicas together. "
          "Tell entries apart by labels, or delete logs.",
          kMaxEntryFiles);
    }
    for (auto path = paths.begin(); const auto& [prefix, texts] : records) {
      ASSIGN_OR_RETURN(auto log, supervisor::LogWriter::Open(*path++));
      for (const std::string& text : texts) log.Add(supervisor::LogStream::kEntry, text);
      RETURN_IF_ERROR(log.Flush());
    }
  }
  // A log may have been deleted since.
  for (const std::string& path : paths) RETURN_IF_ERROR(UnlessNotFound(SyncFile(path)));
  if (added == 0) return OkStatus();
  for (const std::string& holder : {folder, ParentOf(folder), parts_.root})
    RETURN_IF_ERROR(SyncFolder(holder));
  return OkStatus();
}

Status EntryWriter::DeleteLog(const std::string& log_name) {
  ASSIGN_OR_RETURN(const LogName log, ParseLogName(log_name));
  ASSIGN_OR_RETURN(const std::string project_id, parts_.project_id_of(log.project));
  ASSIGN_OR_RETURN(const std::vector<Source> sources,
                   FindSources(parts_, {project_id}, std::nullopt));
  Status outcome = NotFound("The log {} has no entries.", Quoted(log_name));
  if (std::ranges::any_of(sources, [&](const Source& source) {
        return !source.HoldsEntries() && source.Task() == log.id;
      })) {
    return FailedPrecondition(
        "The log {} holds the output of jobs, which is deleted with each job.", Quoted(log_name));
  }
  const MutexLock lock(mutex_);
  for (const Source& source : sources) {
    if (!IsFileOfLog(BaseName(source.path), log.id)) continue;
    RETURN_IF_ERROR(RemoveTree(source.path));
    outcome = UnlessNotFound(SyncFolder(ParentOf(source.path)));
    RETURN_IF_ERROR(outcome);
  }
  return outcome;
}

}  // namespace shunter::logs
