#include "services/logs/logging_service.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/filter.h"
#include "api/resource/names.h"
#include "base/crypto.h"
#include "base/file.h"
#include "base/json.h"
#include "base/recent_cache.h"
#include "google/logging/v2/logging.pb.h"
#include "services/logs/filter_bounds.h"
#include "services/logs/job_logs.h"
#include "services/logs/merged_reader.h"
#include "services/logs/severity.h"

namespace shunter::logs {
namespace {

namespace logging = google::logging::v2;

constexpr int kDefaultPageSize = 50;
constexpr int kLargestPageSize = 1000;
constexpr size_t kLargestPageBytes = size_t{3} << 20U;
constexpr size_t kMaxFiles = 10'000;
// A filter that matches little gets a page token and no entries, as from Google, not a long wait.
constexpr int kMaxScannedInPage = 500'000;
// From the time of a line until it is in its file, even on a network file system.
constexpr Nanos kLongestWriteDelay = 5 * kSecond;

struct Source {
  // A hash of the rest. It orders entries of one moment, and ends their insert ids.
  std::string tag;
  std::string path;
  std::string project_id;
  std::string job_id;
  std::string trial_id;
};

// Where a listing has got to.
struct Place {
  std::vector<Source> sources;
  MergedReader reader;
  // The reader has every line up to this time.
  Nanos whole_until = 0;
  bool is_resumed = false;
};

// A line of JSON becomes a structured entry.
bool SetJsonPayload(std::string_view text, logging::LogEntry& entry) {
  if (!text.starts_with('{') || !ParseJsonObject(text).ok() ||
      !resource::FromJson(text, *entry.mutable_json_payload(), resource::UnknownFields::kRefuse)
           .ok()) {
    return false;
  }
  if (NamedSeverity(text)) entry.mutable_json_payload()->mutable_fields()->erase("severity");
  return true;
}

// Of a fixed width, and rising with time: gcloud compares these as strings.
std::string InsertId(Nanos time, const Source& source) {
  return Format("{:019}{}", time, source.tag);
}

logging::LogEntry EntryOf(const Source& source, const supervisor::LogRecord& record) {
  const std::string task = TaskOf(BaseName(source.path), record.stream);
  logging::LogEntry entry;
  entry.set_log_name(Format("projects/{}/logs/{}", source.project_id, task));
  entry.mutable_resource()->set_type("ml_job");
  entry.mutable_resource()->mutable_labels()->insert(
      {{"project_id", source.project_id}, {"job_id", source.job_id}, {"task_name", task}});
  entry.mutable_labels()->insert({"ml.googleapis.com/trial_id", source.trial_id});
  *entry.mutable_timestamp() = resource::ToTimestamp(record.time);
  *entry.mutable_receive_timestamp() = entry.timestamp();
  entry.set_insert_id(InsertId(record.time, source));
  entry.set_severity(SeverityOf(record));
  if (!SetJsonPayload(record.text, entry)) entry.set_text_payload(ToUtf8(record.text));
  return entry;
}

StatusOr<Direction> DirectionOf(const std::string& order_by) {
  const std::string order = ToLower(Trim(order_by));
  if (order.empty() || order == "timestamp" || order == "timestamp asc") return Direction::kForward;
  if (order == "timestamp desc") return Direction::kBackward;
  return InvalidArgument(R"(orderBy must be "timestamp asc" or "timestamp desc", not {}.)",
                         Quoted(order_by));
}

class LoggingService {
 public:
  LoggingService(std::string root, ProjectIdLookup project_id_of, JobIdLookup job_id_of)
      : root_(std::move(root)),
        project_id_of_(std::move(project_id_of)),
        job_id_of_(std::move(job_id_of)) {}

  StatusOr<logging::ListLogEntriesResponse> operator()(
      const rpc::Caller& /*caller*/, const logging::ListLogEntriesRequest& request) const {
    // A job may be deleted while its files are read. The next try no longer finds them.
    constexpr int kMaxRetries = 5;
    StatusOr<logging::ListLogEntriesResponse> page = ReadPage(request);
    for (int i = 0; i < kMaxRetries && absl::IsNotFound(page.status()); ++i)
      page = ReadPage(request);
    return page;
  }

 private:
  StatusOr<logging::ListLogEntriesResponse> ReadPage(
      const logging::ListLogEntriesRequest& request) const {
    ASSIGN_OR_RETURN(const resource::FilterNode filter, resource::ParseFilter(request.filter()));
    ASSIGN_OR_RETURN(const auto matches,
                     resource::CompileFilter(filter, logging::LogEntry::descriptor()));
    ASSIGN_OR_RETURN(const Direction direction, DirectionOf(request.order_by()));
    const TimeRange range = TimeRangeOf(filter);
    ASSIGN_OR_RETURN(Place place, PlaceOf(request, filter, direction));

    const int page_size = request.page_size() > 0 ? std::min(request.page_size(), kLargestPageSize)
                                                  : kDefaultPageSize;
    logging::ListLogEntriesResponse response;
    size_t bytes = 0;
    for (int scanned = 0;; ++scanned) {
      ASSIGN_OR_RETURN(const auto line, place.reader.Next());
      if (place.is_resumed && (!line || line->record.time > place.whole_until)) {
        // Files may have grown or come since, so this page is read afresh.
        return ReadPage(request);
      }
      if (!line || line->record.time < range.earliest || line->record.time > range.latest) break;
      logging::LogEntry entry = EntryOf(place.sources[line->file], line->record);
      const bool wanted = matches(entry);
      const bool full = response.entries_size() == page_size || bytes > kLargestPageBytes;
      if ((wanted && full) || scanned == kMaxScannedInPage) {
        response.set_next_page_token(entry.insert_id());
        place.reader.PutBack(*line);
        Keep(request, entry.insert_id(), std::move(place));
        break;
      }
      if (!wanted) continue;
      bytes += entry.ByteSizeLong();
      *response.add_entries() = std::move(entry);
    }
    return response;
  }

  // Opening the files of a search with many trials costs more than a page does. So the place where
  // a page ends is kept for the next.
  StatusOr<Place> PlaceOf(const logging::ListLogEntriesRequest& request,
                          const resource::FilterNode& filter, Direction direction) const {
    places_->DropUnusedFor(kMinute);
    if (std::optional<Place> kept = places_->Take(KeyOf(request, request.page_token())))
      return *std::move(kept);
    const Nanos whole_until = NowNanos() - kLongestWriteDelay;
    ASSIGN_OR_RETURN(std::vector<Source> sources, FindSources(request, JobOf(filter)));
    ASSIGN_OR_RETURN(MergedReader reader,
                     OpenAt(sources, direction, TimeRangeOf(filter), request.page_token()));
    return Place{
        .sources = std::move(sources), .reader = std::move(reader), .whole_until = whole_until};
  }

  void Keep(const logging::ListLogEntriesRequest& request, const std::string& token,
            Place place) const {
    constexpr size_t kFewFiles = 16;
    place.is_resumed = true;
    if (place.sources.size() > kFewFiles) places_->Put(KeyOf(request, token), std::move(place));
  }

  static std::string KeyOf(logging::ListLogEntriesRequest request, const std::string& token) {
    request.set_page_token(token);
    return request.SerializeAsString();
  }

  // Across all jobs, a trial's lines come once, as those of its custom job.
  Status AddSources(const std::string& project_id, const std::string& job, bool with_trials,
                    std::vector<Source>& sources) const {
    const std::string id = IsDigits(job) ? job : job_id_of_(project_id, job);
    if (id.empty()) return OkStatus();
    const std::string folder = JobFolder(root_, resource::ProjectNumber(project_id), id);
    ASSIGN_OR_RETURN(const Strings files, FilesIn(folder));
    for (const std::string& file : files) {
      if (!with_trials && !TrialOf(file).empty()) continue;
      sources.push_back({.tag = Sha256(Format("{}/{}", job, file)).substr(0, 12),
                         .path = Format("{}/{}", folder, file),
                         .project_id = project_id,
                         .job_id = job,
                         .trial_id = TrialOf(file)});
    }
    return OkStatus();
  }

  StatusOr<std::vector<Source>> FindSources(const logging::ListLogEntriesRequest& request,
                                            const std::optional<std::string>& only_job) const {
    if (request.resource_names().empty())
      return InvalidArgument("resourceNames must name a project.");
    std::vector<Source> sources;
    for (const std::string& name : request.resource_names()) {
      std::string_view project = name;
      if (!ConsumePrefix(project, "projects/"))
        return InvalidArgument("{} is not projects/PROJECT.", Quoted(name));
      ASSIGN_OR_RETURN(const std::string project_id,
                       project_id_of_(std::string(Cut(project, "/").first)));
      const std::string number = resource::ProjectNumber(project_id);
      for (const std::string& job :
           only_job ? Strings{*only_job}
                    : ListFolder(JobFolder(root_, number, "")).value_or(Strings())) {
        RETURN_IF_ERROR(AddSources(project_id, job, /*with_trials=*/only_job.has_value(), sources));
        if (!only_job && sources.size() > kMaxFiles) {
          return InvalidArgument(
              "That would read over {} log files. Add resource.labels.job_id=\"ID\" to the filter.",
              kMaxFiles);
        }
      }
    }
    std::ranges::sort(sources, {}, &Source::tag);
    // A project that is named twice would give each entry twice, and a token that leads in circles.
    sources.erase(std::ranges::unique(sources, {}, &Source::path).begin(), sources.end());
    return sources;
  }

  // A page token is the insert id of the page's first entry.
  static StatusOr<MergedReader> OpenAt(const std::vector<Source>& sources, Direction direction,
                                       const TimeRange& range, const std::string& token) {
    const bool forward = direction == Direction::kForward;
    std::optional<Nanos> first = forward ? range.earliest : range.latest;
    if (!token.empty()) first = ParseInt(token.substr(0, 19));
    if (!first) return InvalidArgument("The page token is not from this service.");
    std::vector<FileReader> files;
    for (const Source& source : sources) {
      // Whether this file's record at that very moment, if it has one, lies before the offset.
      const std::string id = InsertId(*first, source);
      const bool before = forward ? !token.empty() && id < token : token.empty() || id <= token;
      ASSIGN_OR_RETURN(const int64_t offset,
                       OffsetOfTime(source.path, before && *first < kNever ? *first + 1 : *first));
      files.emplace_back(source.path, direction, offset);
    }
    return MergedReader(std::move(files), direction);
  }

  std::string root_;
  ProjectIdLookup project_id_of_;
  JobIdLookup job_id_of_;
  std::shared_ptr<RecentCache<Place>> places_ = std::make_shared<RecentCache<Place>>(4);
};

}  // namespace

void AddLoggingMethods(std::string root, ProjectIdLookup project_id_of, JobIdLookup job_id_of,
                       rpc::MethodTable& methods) {
  methods.Add<logging::ListLogEntriesRequest>(
      "google.logging.v2.LoggingServiceV2/ListLogEntries",
      LoggingService(std::move(root), std::move(project_id_of), std::move(job_id_of)));
}

}  // namespace shunter::logs
