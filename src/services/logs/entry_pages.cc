#include "services/logs/entry_pages.h"

#include <algorithm>

namespace shunter::logs {
namespace {

constexpr int kDefaultPageSize = 50;
constexpr int kLargestPageSize = 1000;
constexpr size_t kLargestPageBytes = size_t{3} << 20U;
// A filter that matches little gets a page token and no entries, as from Google, not a long wait.
constexpr Nanos kLongestScan = 5 * kSecond;
// From the time of a line until it is in its file, even on a network file system.
constexpr Nanos kLongestWriteDelay = 5 * kSecond;

StatusOr<Direction> DirectionOf(const std::string& order_by) {
  const std::string order = ToLower(Trim(order_by));
  if (order.empty() || order == "timestamp" || order == "timestamp asc") return Direction::kForward;
  if (order == "timestamp desc") return Direction::kBackward;
  return InvalidArgument(R"(orderBy must be "timestamp asc" or "timestamp desc", not {}.)",
                         Quoted(order_by));
}

// A page token names the page's first record: by its time and its file's tag, and in a file of
// entries, where several may have one time, by its offset too.
std::string TokenOf(const Source& source, const MergedReader::Line& line) {
  const std::string id = InsertId(line.record.time, source.tag);
  return source.HoldsEntries() ? Format("{}-{}", id, line.next_offset) : id;
}

std::string KeyOf(EntryPages::Request request, const std::string& token) {
  request.set_page_token(token);
  return request.SerializeAsString();
}

}  // namespace

StatusOr<EntryPages::Response> EntryPages::Read(const Request& request) {
  ASSIGN_OR_RETURN(const Query query, CompileQuery(request.filter()));
  // A job may be deleted while its files are read. The next try no longer finds them.
  constexpr int kMaxRetries = 5;
  StatusOr<Response> page = ReadPage(request, query);
  for (int i = 0; i < kMaxRetries && absl::IsNotFound(page.status()); ++i)
    page = ReadPage(request, query);
  return page;
}

StatusOr<EntryPages::Response> EntryPages::ReadPage(const Request& request, const Query& query) {
  ASSIGN_OR_RETURN(Place place, PlaceOf(request, query));
  const int page_size =
      request.page_size() > 0 ? std::min(request.page_size(), kLargestPageSize) : kDefaultPageSize;
  Response response;
  size_t bytes = 0;
  const Nanos deadline = SteadyNanos() + kLongestScan;
  for (bool is_late = false;; is_late = SteadyNanos() > deadline) {
    ASSIGN_OR_RETURN(const auto line, place.reader.Next());
    if (place.is_resumed && (!line || line->record.time > place.whole_until)) {
      // Files may have grown or come since, so this page is read afresh.
      return ReadPage(request, query);
    }
    if (!line || line->record.time < query.times.earliest || line->record.time > query.times.latest)
      return response;
    const Source& source = place.sources[line->file];
    LogEntry entry = EntryOf(source, line->record).value_or(LogEntry());
    const bool wanted = entry.has_timestamp() && query.matches(entry);
    const bool full = response.entries_size() == page_size || bytes > kLargestPageBytes;
    if ((wanted && full) || is_late) {
      response.set_next_page_token(TokenOf(source, *line));
      place.reader.PutBack(*line);
      Keep(request, response.next_page_token(), std::move(place));
      return response;
    }
    if (!wanted) continue;
    bytes += entry.ByteSizeLong();
    *response.add_entries() = std::move(entry);
  }
}

StatusOr<EntryPages::Place> EntryPages::PlaceOf(const Request& request, const Query& query) {
  const std::string& token = request.page_token();
  places_.DropUnusedFor(kMinute);
  if (std::optional<Place> kept = places_.Take(KeyOf(request, token))) return *std::move(kept);

  ASSIGN_OR_RETURN(const Direction direction, DirectionOf(request.order_by()));
  std::optional<Nanos> first =
      direction == Direction::kForward ? query.times.earliest : query.times.latest;
  if (!token.empty()) first = ParseInt(token.substr(0, 19));
  if (!first) return InvalidArgument("The page token is not from this service.");
  const Nanos whole_until = NowNanos() - kLongestWriteDelay;
  ASSIGN_OR_RETURN(const Strings projects, ProjectIdsOf(parts_, request.resource_names()));
  ASSIGN_OR_RETURN(auto sources, FindSources(parts_, projects, query.jobs, kMaxSources));
  std::vector<std::unique_ptr<RecordReader>> files;
  for (const Source& source : sources) {
    ASSIGN_OR_RETURN(files.emplace_back(), OpenAt(source, direction, *first, token));
  }
  return Place{.sources = std::move(sources),
               .reader = MergedReader(std::move(files), direction),
               .whole_until = whole_until};
}

void EntryPages::Keep(const Request& request, const std::string& token, Place place) {
  constexpr size_t kFewFiles = 16;
  place.is_resumed = true;
  if (place.sources.size() > kFewFiles) places_.Put(KeyOf(request, token), std::move(place));
}

StatusOr<std::unique_ptr<RecordReader>> EntryPages::OpenAt(const Source& source,
                                                           Direction direction, Nanos first,
                                                           std::string_view token) {
  const bool forward = direction == Direction::kForward;
  const auto [first_id, first_offset] = Cut(token, "-");
  // Whether this file's records at that very moment, if it has any, lie before the place.
  const std::string id = InsertId(first, source.tag);
  const bool before = forward ? !token.empty() && id < first_id : token.empty() || id <= first_id;
  const Nanos boundary = before && first < kNever ? first + 1 : first;
  if (!source.HoldsEntries()) {
    ASSIGN_OR_RETURN(const int64_t offset, OffsetOfTime(source.path, boundary));
    return std::make_unique<FileReader>(source.path, direction, offset);
  }
  ASSIGN_OR_RETURN(auto index, indexes_.Of(source.path));
  size_t position = index->CountBefore(boundary);
  if (id == first_id) {
    const size_t named = index->CountBefore(first, ParseInt(first_offset));
    position = forward ? named : std::min(position, named + 1);
  }
  return std::make_unique<IndexedReader>(source.path, std::move(index), direction, position);
}

}  // namespace shunter::logs
