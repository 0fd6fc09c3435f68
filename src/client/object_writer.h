#pragma once

#include <optional>
#include <string>

#include "api/resource/names.h"
#include "base/write_behind.h"
#include "net/http/gzip.h"

namespace shunter::client {

// Takes an object's bytes as they are stored, and writes its content to a descriptor.
class ObjectWriter {
 public:
  ObjectWriter(const resource::ObjectUri& uri, int fd)
      : name_(Format("gs://{}/{}", uri.bucket, uri.object)), fd_(fd) {}

  // Comes before the first bytes. `crc32c` is in base64, or empty if it is not known.
  void Expect(std::string crc32c, bool is_gzipped);
  Status Write(std::string_view stored);
  // DATA_LOSS if the bytes were not the object's.
  Status Finish();

 private:
  Status Append(std::string_view content);
  Status Flush();
  Status Explained(Status decoding) const;

  std::string name_;
  int fd_;
  std::string expected_crc_;
  uint32_t crc_ = 0;
  std::optional<http::GzipDecoder> decoder_;
  std::string block_;
  int64_t written_ = 0;
  WriteBehind write_behind_;
};

}  // namespace shunter::client
