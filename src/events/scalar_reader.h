#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "events/record_reader.h"

namespace shunter::events {

// Its text is valid only during the call that it is passed to.
struct Scalar {
  // The event file's folder below the reader's: TensorBoard's run.
  std::string_view run;
  std::string_view tag;
  int64_t step = 0;
  // Seconds since 1970 by the writer's clock.
  double wall_time = 0;
  double value = 0;
};

// The scalars in the event files below a folder, as TensorFlow 1 and 2 and PyTorch write them.
class ScalarReader {
 public:
  explicit ScalarReader(std::string folder) : folder_(std::move(folder)) {}

  // Passes `visit` those written since the last call, file by file. The folder need not exist yet,
  // and a file that cannot be read does not keep the others from it.
  void ReadNew(const std::function<void(const Scalar&)>& visit);

 private:
  void FindFiles();

  std::string folder_;
  // By path below the folder.
  std::map<std::string, RecordReader> files_;
};

}  // namespace shunter::events
