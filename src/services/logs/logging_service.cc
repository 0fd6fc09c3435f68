#include "services/logs/logging_service.h"

#include <google/protobuf/empty.pb.h>

#include <atomic>
#include <set>

#include "services/logs/entry_pages.h"
#include "services/logs/entry_writer.h"
#include "services/logs/tail.h"

namespace shunter::logs {
namespace {

namespace logging = google::logging::v2;

// The log that a file's entries belong to, or "" if it has none.
std::string LogNameOf(const Source& source) {
  FileReader reader(source.path, Direction::kForward, 0);
  while (const auto record = reader.Next().value_or(std::nullopt)) {
    if (!source.HoldsEntries())
      return Format("projects/{}/logs/{}", source.project_id, source.Task());
    if (LogEntry entry; DecodeEntry(record->text, entry)) return entry.log_name();
  }
  return "";
}

// A page token is the name of the page's first log.
StatusOr<logging::ListLogsResponse> ListLogs(const Parts& parts,
                                             const logging::ListLogsRequest& request) {
  auto parents = request.resource_names();
  if (!request.parent().empty()) *parents.Add() = request.parent();
  ASSIGN_OR_RETURN(const Strings projects, ProjectIdsOf(parts, parents));
  ASSIGN_OR_RETURN(const std::vector<Source> sources, FindSources(parts, projects, std::nullopt));
  std::set<std::string> names;
  for (const Source& source : sources) names.insert(LogNameOf(source));
  names.erase("");
  const int page_size = request.page_size() > 0 ? std::min(request.page_size(), 1000) : 1000;
  logging::ListLogsResponse response;
  auto name = names.lower_bound(request.page_token());
  while (name != names.end() && response.log_names_size() < page_size)
    response.add_log_names(*name++);
  if (name != names.end()) response.set_next_page_token(*name);
  return response;
}

// It counts among `open` while it lives.
StatusOr<std::shared_ptr<void>> NewTailSession(const std::shared_ptr<std::atomic<int>>& open) {
  constexpr int kMaxTails = 32;
  std::shared_ptr<void> session(nullptr, [open](void*) { --*open; });
  if (++*open <= kMaxTails) return session;
  return absl::ResourceExhaustedError(
      Format("{} tails are open, which is the limit. Close one.", kMaxTails));
}

}  // namespace

void AddLoggingMethods(const Parts& parts, rpc::MethodTable& methods) {
  const std::string service = "google.logging.v2.LoggingServiceV2/";
  const auto pages = std::make_shared<EntryPages>(parts);
  const auto writer = std::make_shared<EntryWriter>(parts);
  const auto open_tails = std::make_shared<std::atomic<int>>();

  methods.Bind(service + "ListLogs", ListLogs, parts);
  methods.Add<logging::ListLogEntriesRequest>(
      service + "ListLogEntries",
      [pages](const rpc::Caller&, const auto& request) { return pages->Read(request); });
  methods.Add<logging::WriteLogEntriesRequest>(
      service + "WriteLogEntries",
      [writer](const rpc::Caller& caller,
               const auto& request) -> StatusOr<logging::WriteLogEntriesResponse> {
        RETURN_IF_ERROR(writer->Write(caller, request));
        return logging::WriteLogEntriesResponse();
      });
  methods.Add<logging::DeleteLogRequest>(
      service + "DeleteLog",
      [writer](const rpc::Caller&, const auto& request) -> StatusOr<google::protobuf::Empty> {
        RETURN_IF_ERROR(writer->DeleteLog(request.log_name()));
        return google::protobuf::Empty();
      });
  methods.AddFeed<logging::TailLogEntriesRequest>(
      service + "TailLogEntries",
      [parts, open_tails](const auto& request) -> StatusOr<rpc::MethodTable::Feed> {
        ASSIGN_OR_RETURN(std::shared_ptr<void> session, NewTailSession(open_tails));
        return OpenTail(parts, request, std::move(session));
      });
}

}  // namespace shunter::logs
