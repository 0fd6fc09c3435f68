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

// The event files below a folder, as TensorFlow 1 and 2 and PyTorch write them.
class FolderReader {
 public:
  // The run is the file's folder below the reader's.
  using Visitor = std::function<void(std::string_view run, const Entry&)>;
  // By path below the folder.
  using Positions = std::map<std::string, RecordReader::Position>;

  explicit FolderReader(std::string folder, Positions positions = {})
      : folder_(std::move(folder)), positions_(std::move(positions)) {}

  // Passes `visit` what was written since the last call, file by file, in the order of their names
  // and so of their age. The folder need not exist yet, and a file that cannot be read does not
  // keep the others from it. True if it stopped because it had read about `most_bytes`.
  bool ReadNew(const Visitor& visit, int64_t most_bytes = INT64_MAX);

  const Positions& Progress() const { return positions_; }
  // Of the last reading: what is damaged, or could not be reached.
  const Strings& Troubles() const { return troubles_; }

 private:
  void FindFiles();

  std::string folder_;
  Positions positions_;
  Strings troubles_;
};

}  // namespace shunter::events
