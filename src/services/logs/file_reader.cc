#include "services/logs/file_reader.h"

#include <fcntl.h>

#include <algorithm>

#include "base/file.h"

namespace shunter::logs {
namespace {

constexpr size_t kLargestLoad = size_t{128} << 10U;

// The offset after the last newline that comes before `end`.
StatusOr<int64_t> LineStartBefore(int fd, int64_t end) {
  constexpr int64_t kStep = 4096;
  while (end > 0) {
    const int64_t start = std::max<int64_t>(0, end - kStep);
    ASSIGN_OR_RETURN(const std::string block, ReadAt(fd, start, end - start));
    if (const size_t at = block.rfind('\n'); at != std::string::npos) return start + at + 1;
    end = start;
  }
  return 0;
}

}  // namespace

StatusOr<std::optional<supervisor::LogRecord>> FileReader::Next() {
  while (true) {
    while (const std::optional<std::string_view> line = TakeLine()) {
      if (const auto record = supervisor::ParseLogRecord(*line)) return record;
    }
    ASSIGN_OR_RETURN(const bool loaded, Load());
    if (!loaded) return std::nullopt;
  }
}

std::optional<std::string_view> FileReader::TakeLine() {
  const std::string_view buffer = buffer_;
  const size_t at = offset_ - buffer_offset_;
  if (direction_ == Direction::kForward) {
    const size_t end = buffer.find('\n', at);
    if (end == std::string_view::npos) return std::nullopt;
    offset_ = buffer_offset_ + static_cast<int64_t>(end) + 1;
    return buffer.substr(at, end - at);
  }
  if (at == 0) return std::nullopt;
  const std::string_view before = buffer.substr(0, at - 1);
  const size_t start = before.rfind('\n') + 1;
  if (start == 0 && buffer_offset_ > 0) return std::nullopt;
  offset_ = buffer_offset_ + static_cast<int64_t>(start);
  return before.substr(start);
}

StatusOr<bool> FileReader::Load() {
  ASSIGN_OR_RETURN(const Fd file, Open(path_, O_RDONLY));
  const size_t at = offset_ - buffer_offset_;
  const size_t unused = direction_ == Direction::kForward ? buffer_.size() - at : at;
  size_t length = unused + std::max(load_size_, unused);
  load_size_ = std::min(2 * load_size_, kLargestLoad);
  buffer_offset_ = offset_;
  if (direction_ == Direction::kBackward) {
    length = std::min<size_t>(length, offset_);
    buffer_offset_ -= static_cast<int64_t>(length);
  }
  ASSIGN_OR_RETURN(buffer_, ReadAt(file.Get(), buffer_offset_, length));
  if (direction_ == Direction::kBackward && buffer_.size() < length) {
    return DataLoss("{} became shorter while it was being read.", path_);
  }
  return buffer_.size() > unused;
}

StatusOr<int64_t> OffsetOfTime(const std::string& path, Nanos time) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
  // Records before `low` are earlier than `time`, and none from `high` on is.
  int64_t low = 0;
  ASSIGN_OR_RETURN(int64_t high, LineStartBefore(file.Get(), size));
  while (low < high) {
    ASSIGN_OR_RETURN(const int64_t middle, LineStartBefore(file.Get(), low + (high - low) / 2));
    FileReader reader(path, Direction::kForward, middle);
    ASSIGN_OR_RETURN(const auto record, reader.Next());
    if (record && record->time < time) {
      low = reader.Offset();
    } else {
      high = middle;
    }
  }
  return high;
}

}  // namespace shunter::logs
