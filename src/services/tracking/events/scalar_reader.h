#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "services/tracking/events/folder_reader.h"

namespace shunter::events {

// Its text is valid only during the call that it is passed to.
struct Scalar {
  // The event file's path below the reader's folder, and the folder in that: TensorBoard's run.
  std::string_view file;
  std::string_view run;
  std::string_view tag;
  int64_t step = 0;
  // Seconds since 1970 by the writer's clock.
  double wall_time = 0;
  double value = 0;
};

// The single numbers in the event files below a folder.
class ScalarReader {
 public:
  explicit ScalarReader(std::string folder) : folder_(std::move(folder)) {}

  // Passes `visit` those written since the last call. A file that cannot be read is passed over.
  // False if the folder has too many names to search.
  bool ReadNew(const std::function<void(const Scalar&)>& visit, const PathFilter& wanted = nullptr);

 private:
  std::string folder_;
  FilePositions positions_;
};

}  // namespace shunter::events
