#pragma once

#include <string>
#include <vector>

#include "base/recent_cache.h"
#include "google/logging/v2/logging.pb.h"
#include "services/logs/entry_index.h"
#include "services/logs/merged_reader.h"
#include "services/logs/query.h"
#include "services/logs/sources.h"

namespace shunter::logs {

// Serves ListLogEntries. Thread-safe.
class EntryPages {
 public:
  using Request = google::logging::v2::ListLogEntriesRequest;
  using Response = google::logging::v2::ListLogEntriesResponse;

  explicit EntryPages(Parts parts) : parts_(std::move(parts)) {}

  StatusOr<Response> Read(const Request& request);

 private:
  // Where a listing has got to.
  struct Place {
    std::vector<Source> sources;
    MergedReader reader;
    // The reader has every line up to this time.
    Nanos whole_until = 0;
    bool is_resumed = false;
  };

  StatusOr<Response> ReadPage(const Request& request, const Query& query);
  StatusOr<Place> PlaceOf(const Request& request, const Query& query);
  void Keep(const Request& request, const std::string& token, Place place);
  StatusOr<std::unique_ptr<RecordReader>> OpenAt(const Source& source, Direction direction,
                                                 Nanos first, std::string_view token);

  const Parts parts_;
  EntryIndexes indexes_;
  // Opening the files of a search with many trials costs more than a page does. So the place where
  // a page ends is kept for the next.
  RecentCache<Place> places_{4};
};

}  // namespace shunter::logs
