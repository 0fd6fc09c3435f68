#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "services/tracking/events/entry.h"
#include "services/tracking/events/record_reader.h"

namespace shunter::events {

// A search for event files looks at no more names than this, the shallowest first.
inline constexpr size_t kMaxNamesSearched = 50'000;

// Says whether to look in a folder, or to read an event file, by its whole path.
using PathFilter = std::function<bool(const std::string& path, bool is_folder)>;
// How far each event file has been read, by its path below a folder.
using FilePositions = std::map<std::string, RecordReader::Position>;

// Adds the event files below `folder` that `positions` lacks. False if there were too many names.
bool FindEventFiles(const std::string& folder, const PathFilter& wanted, FilePositions& positions);

// Whether `path` is below `fence` once the links in both are followed. All is, if `fence` is empty.
bool StaysWithin(const std::string& fence, const std::string& path);

// The event files below a folder, as TensorFlow 1 and 2 and PyTorch write them.
class FolderReader {
 public:
  // The run is the file's folder below the reader's.
  using Visitor = std::function<void(std::string_view run, const Entry&)>;
  using Positions = FilePositions;

  // With a `fence`, it reads no file that a link has brought in from outside that folder.
  explicit FolderReader(std::string folder, Positions positions = {}, std::string fence = "")
      : folder_(std::move(folder)), positions_(std::move(positions)), fence_(std::move(fence)) {}

  // Passes `visit` what was written since the last call, file by file, in the order of their names
  // and so of their age. The folder need not exist yet, and a file that cannot be read does not
  // keep the others from it. True if it stopped because it had read about `most_bytes`.
  bool ReadNew(const Visitor& visit, int64_t most_bytes = INT64_MAX);

  const Positions& Progress() const { return positions_; }
  // Of the last reading: what is damaged, or could not be reached.
  const Strings& Troubles() const { return troubles_; }

 private:
  std::string folder_;
  Positions positions_;
  std::string fence_;
  Strings troubles_;
};

}  // namespace shunter::events
