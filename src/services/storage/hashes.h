#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

struct MD5state_st;  // NOLINT(readability-identifier-naming): OpenSSL's own.

namespace shunter::storage {

struct Hashes {
  std::optional<uint32_t> crc32c;
  // 16 bytes, or empty if it is not known.
  std::string md5;
};

// CRC32C runs at the speed of memory and is always computed. MD5 is some thirty times slower, and
// slower than a disk, so it is optional and runs beside the caller.
class Hasher {
 public:
  explicit Hasher(bool with_md5);

  void Add(std::string_view bytes);
  Status AddFile(int fd);
  // The hashes of all that has been added so far.
  Hashes Result();

 private:
  uint32_t crc_ = 0;
  std::shared_ptr<MD5state_st> md5_;
  std::string md5_pending_;
  // Holds the buffer that it is hashing, and gives it back for reuse.
  std::future<std::string> md5_running_;
};

}  // namespace shunter::storage
