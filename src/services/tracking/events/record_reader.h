#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace shunter::events {

// A record past this is passed over unread. It holds a graph or images, never a number.
inline constexpr int64_t kLargestRecord = int64_t{16} << 20U;

// Reads a TFRecord file while it is being written. A record is its length, that length's checksum,
// its data and the data's checksum.
class RecordReader {
 public:
  struct Position {
    int64_t offset = 0;
    // That of the record before the offset. It tells the file, which its inode does not: a writer
    // to gs:// sends the whole of it anew at each flush.
    uint32_t checksum = 0;

    bool operator==(const Position&) const = default;
  };

  RecordReader(std::string path, Position* position)
      : path_(std::move(path)), position_(position) {}

  // Passes `visit` each whole record after the position, which it moves, until `visit` returns
  // false. One whose data is damaged is left out; at a damaged length the reading of this file
  // stands still. A file that no longer has what was read is read from its start again.
  Status ReadNew(const std::function<bool(std::string_view)>& visit);

 private:
  std::string path_;
  Position* position_;
};

// CRC-32C in the form that the format stores.
uint32_t MaskedChecksum(std::string_view bytes);
// As it stands in a file.
std::string FrameRecord(std::string_view data);

}  // namespace shunter::events
