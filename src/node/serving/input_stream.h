#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter::serving {

// The most that one row may hold.
inline constexpr size_t kLargestRow = size_t{64} << 20U;

// The bytes of one input file, of which it keeps little more than a row.
class InputStream {
 public:
  // Returns 0 only at the end.
  using Source = std::function<StatusOr<size_t>(std::span<char>)>;

  explicit InputStream(Source source) : source_(std::move(source)) {}
  // A file that is in gzip is decompressed, whatever its name.
  static StatusOr<InputStream> Open(const std::string& path);

  // The next `size` bytes, or fewer at the end. They are valid until the next call.
  std::string_view Peek(size_t size);
  void Skip(size_t size) { start_ += size; }

  struct Line {
    // Without its end, which is LF, CRLF or CR. Of one that is too long, only the start.
    std::string text;
    bool is_too_long = false;
  };
  std::optional<Line> NextLine();

  // Why it ended early, if it did.
  const Status& Failure() const { return failure_; }

 private:
  Source source_;
  std::string buffer_;
  size_t start_ = 0;
  bool has_ended_ = false;
  Status failure_;
};

// The length of the TFRecord record that begins with `head`, or nothing if none does.
inline constexpr size_t kRecordHeadSize = 12;
std::optional<uint64_t> RecordLengthIn(std::string_view head);
// Whether the last four bytes are TFRecord's checksum of the rest.
bool HasRightChecksum(std::string_view bytes);

}  // namespace shunter::serving
