#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "services/logs/file_reader.h"

namespace shunter::logs {

// Reads several log files as one, in the order of time and then of their place in the list.
class MergedReader {
 public:
  struct Line {
    size_t file = 0;
    supervisor::LogRecord record;
    // The Offset() of that file's reader after this line.
    int64_t next_offset = 0;
  };

  MergedReader(std::vector<std::unique_ptr<RecordReader>> files, Direction direction);

  // Nothing at the end. The line's text is valid until the next call.
  StatusOr<std::optional<Line>> Next();
  // Makes the line that Next() has just returned come again.
  void PutBack(const Line& line) { again_ = line; }

 private:
  std::vector<std::unique_ptr<RecordReader>> files_;
  Direction direction_;
  // A heap of each file's next line.
  std::vector<Line> heads_;
  // The files that have no line in it because they are new, or theirs was just returned.
  std::vector<size_t> to_advance_;
  std::optional<Line> again_;
};

}  // namespace shunter::logs
