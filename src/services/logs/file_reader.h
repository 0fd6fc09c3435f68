#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"
#include "node/supervisor/log_file.h"

namespace shunter::logs {

enum class Direction : uint8_t { kForward, kBackward };

// Gives records in the order of time.
class RecordReader {
 public:
  virtual ~RecordReader() = default;

  // Nothing at the end. The record's text is valid until the next call.
  virtual StatusOr<std::optional<supervisor::LogRecord>> Next() = 0;
  virtual int64_t Offset() const = 0;
};

// Reads a log file's whole records, while it may still be growing. It keeps no descriptor open, so
// thousands can be merged.
class FileReader final : public RecordReader {
 public:
  // `offset` is that of a record's start, or of the end of the last.
  FileReader(std::string path, Direction direction, int64_t offset)
      : path_(std::move(path)), direction_(direction), offset_(offset), buffer_offset_(offset) {}

  StatusOr<std::optional<supervisor::LogRecord>> Next() override;
  // Where a reader in the same direction would go on from.
  int64_t Offset() const override { return offset_; }

 private:
  std::optional<std::string_view> TakeLine();
  // False if there is no more to load.
  StatusOr<bool> Load();

  std::string path_;
  Direction direction_;
  int64_t offset_;
  std::string buffer_;
  int64_t buffer_offset_;
  size_t load_size_ = 2048;
};

// The offset of the first record at `time` or later, by bisection; without one, the end of the
// last.
StatusOr<int64_t> OffsetOfTime(const std::string& path, Nanos time);

}  // namespace shunter::logs
