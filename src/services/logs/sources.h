#pragma once

#include <optional>
#include <string>
#include <vector>

#include "services/logs/parts.h"
#include "services/logs/record_content.h"

namespace shunter::logs {

// A file that Cloud Logging's entries are read from.
struct Source {
  // A hash of the rest. It orders entries of one moment, and ends their insert ids.
  std::string tag;
  std::string path;
  std::string project_id;
  // As it was asked for; empty for entries that belong to no job.
  std::string job_id;
  std::string trial_id;

  // It holds what came through the API, in the order of arrival and not of timestamps.
  bool HoldsEntries() const;
  // The replica that it is from, or the service.
  std::string Task() const;
};

// Reads a request's `resourceNames`.
StatusOr<Strings> ProjectIdsOf(const Parts& parts,
                               const google::protobuf::RepeatedPtrField<std::string>& names);

// Those of the projects themselves, and of `jobs` or else of all their jobs, sorted by tag.
// INVALID_ARGUMENT if the projects' jobs have more than `limit`, and `jobs` is not given.
StatusOr<std::vector<Source>> FindSources(const Parts& parts, const Strings& project_ids,
                                          const std::optional<Strings>& jobs,
                                          size_t limit = SIZE_MAX);
// The limit for a listing or a tail.
inline constexpr size_t kMaxSources = 10'000;

// Of a fixed width, and rising with time: gcloud compares these as strings.
std::string InsertId(Nanos time, std::string_view tag);

// Nothing for a record that a crash cut short.
std::optional<LogEntry> EntryOf(const Source& source, const supervisor::LogRecord& record);

}  // namespace shunter::logs
