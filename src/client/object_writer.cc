#include "client/object_writer.h"

#include <algorithm>

#include "api/resource/crc32c.h"
#include "base/file.h"

namespace shunter::client {

void ObjectWriter::Expect(std::string crc32c, bool is_gzipped) {
  expected_crc_ = std::move(crc32c);
  if (is_gzipped) decoder_.emplace();
}

Status ObjectWriter::Write(std::string_view stored) {
  crc_ = resource::ExtendCrc32c(crc_, stored);
  if (!decoder_) return Append(stored);
  return Explained(
      decoder_->DecodeAll(stored, [this](std::string_view part) { return Append(part); }));
}

Status ObjectWriter::Finish() {
  if (const std::string crc = resource::EncodeCrc32c(crc_);
      !expected_crc_.empty() && crc != expected_crc_) {
    return DataLoss("{} was damaged on its way: its CRC32C is {}, and {} arrived. Try again.",
                    name_, expected_crc_, crc);
  }
  if (decoder_) RETURN_IF_ERROR(Explained(decoder_->Finish()));
  return Flush();
}

// libcurl hands over 16 KiB at a time, and a file system is faster with large writes.
Status ObjectWriter::Append(std::string_view content) {
  constexpr size_t kBlockSize = size_t{512} << 10U;
  while (!content.empty()) {
    const size_t count = std::min(content.size(), kBlockSize - block_.size());
    block_ += content.substr(0, count);
    content.remove_prefix(count);
    if (block_.size() == kBlockSize) RETURN_IF_ERROR(Flush());
  }
  return OkStatus();
}

Status ObjectWriter::Flush() {
  RETURN_IF_ERROR(WriteAll(fd_, block_));
  written_ += std::ssize(block_);
  write_behind_.Advance(fd_, written_);
  block_.clear();
  return OkStatus();
}

Status ObjectWriter::Explained(Status decoding) const {
  if (!absl::IsInvalidArgument(decoding)) return decoding;
  return DataLoss("{} has the contentEncoding gzip, and cannot be unpacked. {}", name_,
                  MessageOf(decoding));
}

}  // namespace shunter::client
