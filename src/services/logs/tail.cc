#include "services/logs/tail.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "services/logs/job_logs.h"
#include "services/logs/merged_reader.h"
#include "services/logs/query.h"
#include "services/logs/sources.h"

namespace shunter::logs {
namespace {

using google::logging::v2::TailLogEntriesResponse;

constexpr Nanos kDefaultWindow = 2 * kSecond;
constexpr Nanos kLongestWindow = kMinute;
constexpr Nanos kLongestSilence = 5 * kSecond;
constexpr Nanos kLongestLook = kSecond;
constexpr size_t kLargestMessage = size_t{1} << 20U;

class Tail {
 public:
  Tail(Parts parts, Strings projects, Query query, Nanos window)
      : parts_(std::move(parts)),
        projects_(std::move(projects)),
        query_(std::move(query)),
        window_(window) {}

  // Passes over what is there already.
  Status Start() {
    ASSIGN_OR_RETURN(const std::vector<Source> sources, Sources());
    for (const Source& source : sources)
      cursor_[source.path] = OffsetOfTime(source.path, kNever).value_or(0);
    return OkStatus();
  }

  StatusOr<rpc::MethodTable::MessagePointer> Next() {
    auto response = std::make_unique<TailLogEntriesResponse>();
    if (const Nanos start = SteadyNanos(); start >= next_look_) {
      const StatusOr<bool> more = Read(start + kLongestLook, *response);
      // A job was deleted just now. The next look no longer finds its files.
      RETURN_IF_ERROR(UnlessNotFound(more.status()));
      // Looking through many idle files takes a tenth of the time at most.
      next_look_ = more.value_or(true) ? 0 : start + (10 * (SteadyNanos() - start));
    }
    if (response->entries().empty() && SteadyNanos() < last_message_ + kLongestSilence)
      return nullptr;
    last_message_ = SteadyNanos();
    std::stable_sort(
        response->mutable_entries()->pointer_begin(), response->mutable_entries()->pointer_end(),
        [](const LogEntry* a, const LogEntry* b) {
          return resource::FromTimestamp(a->timestamp()) < resource::FromTimestamp(b->timestamp());
        });
    return response;
  }

 private:
  StatusOr<std::vector<Source>> Sources() const {
    return FindSources(parts_, projects_, query_.jobs, kMaxSources);
  }

  // Says whether more is waiting.
  StatusOr<bool> Read(Nanos deadline, TailLogEntriesResponse& response) {
    ASSIGN_OR_RETURN(const std::vector<Source> sources, Sources());
    std::vector<std::unique_ptr<RecordReader>> files;
    files.reserve(sources.size());
    for (const Source& source : sources) {
      files.push_back(
          std::make_unique<FileReader>(source.path, Direction::kForward, cursor_[source.path]));
    }
    MergedReader reader(std::move(files), Direction::kForward);
    const Nanos latest = NowNanos() - window_;
    size_t bytes = 0;
    do {
      ASSIGN_OR_RETURN(const auto line, reader.Next());
      if (!line || line->record.time > latest) return false;
      cursor_[sources[line->file].path] = line->next_offset;
      std::optional<LogEntry> entry = EntryOf(sources[line->file], line->record);
      if (!entry || !query_.matches(*entry)) continue;
      bytes += entry->ByteSizeLong();
      *response.add_entries() = *std::move(entry);
    } while (bytes < kLargestMessage && SteadyNanos() < deadline);
    return true;
  }

  const Parts parts_;
  const Strings projects_;
  const Query query_;
  // A record waits this long for earlier ones from other files.
  const Nanos window_;
  // By path.
  Cursor cursor_;
  Nanos next_look_ = 0;
  Nanos last_message_ = SteadyNanos();
};

}  // namespace

StatusOr<rpc::MethodTable::Feed> OpenTail(const Parts& parts,
                                          const google::logging::v2::TailLogEntriesRequest& request,
                                          std::shared_ptr<void> session) {
  const Nanos window = request.has_buffer_window() ? resource::FromDuration(request.buffer_window())
                                                   : kDefaultWindow;
  if (window < 0 || window > kLongestWindow)
    return InvalidArgument("bufferWindow must be from 0 to 60 seconds.");
  ASSIGN_OR_RETURN(Strings projects, ProjectIdsOf(parts, request.resource_names()));
  ASSIGN_OR_RETURN(Query query, CompileQuery(request.filter()));
  auto tail = std::make_shared<Tail>(parts, std::move(projects), std::move(query), window);
  RETURN_IF_ERROR(tail->Start());
  return [tail = std::move(tail), session = std::move(session)] { return tail->Next(); };
}

}  // namespace shunter::logs
