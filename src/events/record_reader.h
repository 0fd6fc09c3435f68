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
  explicit RecordReader(std::string path) : path_(std::move(path)) {}

  // Passes `visit` each record that has become whole since the last call. One whose data is
  // damaged is left out; at a damaged length the reading of this file stands still. A file that
  // was replaced or cut short is read from its start again.
  Status ReadNew(const std::function<void(std::string_view)>& visit);

 private:
  std::string path_;
  uint64_t inode_ = 0;
  int64_t offset_ = 0;
};

// CRC-32C in the form that the format stores.
uint32_t MaskedChecksum(std::string_view bytes);

}  // namespace shunter::events
