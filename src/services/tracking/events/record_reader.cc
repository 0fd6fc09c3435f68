#include "services/tracking/events/record_reader.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "api/resource/crc32c.h"
#include "base/file.h"

namespace shunter::events {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kLengthSize = 8;
constexpr int64_t kChecksumSize = 4;
constexpr int64_t kHeadSize = kLengthSize + kChecksumSize;
// Small enough to stay in the cache, and to come from memory that is in use already.
constexpr int64_t kBlockSize = int64_t{48} << 10U;

template <typename Number>
Number NumberAt(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

template <typename Number>
std::string BytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

// `bytes` end in the checksum of the rest.
bool IsIntact(std::string_view bytes) {
  const size_t length = bytes.size() - kChecksumSize;
  return MaskedChecksum(bytes.substr(0, length)) == NumberAt<uint32_t>(bytes.substr(length));
}

std::optional<uint32_t> ChecksumBefore(int fd, int64_t offset) {
  const std::string bytes = ReadAt(fd, offset - kChecksumSize, kChecksumSize).value_or("");
  return bytes.size() == kChecksumSize ? std::optional(NumberAt<uint32_t>(bytes)) : std::nullopt;
}

// A block of a file, so that small records cost no system call each.
class Window {
 public:
  Window(int fd, int64_t size) : fd_(fd), size_(size) {}

  // Offsets never go back.
  StatusOr<std::string_view> At(int64_t offset, int64_t length) {
    if (offset + length > start_ + std::ssize(block_)) {
      start_ = offset;
      ASSIGN_OR_RETURN(block_,
                       ReadAt(fd_, offset, std::max(length, std::min(kBlockSize, size_ - offset))));
      if (std::ssize(block_) < length) return Aborted("An event file shrank while it was read.");
    }
    return std::string_view(block_).substr(offset - start_, length);
  }

 private:
  int fd_;
  int64_t size_;
  int64_t start_ = 0;
  std::string block_;
};

}  // namespace

uint32_t MaskedChecksum(std::string_view bytes) {
  return std::rotr(resource::ExtendCrc32c(0, bytes), 15) + 0xA282EAD8U;
}

std::string FrameRecord(std::string_view data) {
  const std::string length = BytesOf<uint64_t>(data.size());
  return Format("{}{}{}{}", length, BytesOf(MaskedChecksum(length)), data,
                BytesOf(MaskedChecksum(data)));
}

Status RecordReader::ReadNew(const std::function<bool(std::string_view)>& visit) {
  auto& [offset, checksum] = *position_;
  // Whatever has that name, such as a pipe, must not hold the reader up.
  ASSIGN_OR_RETURN(const Fd file, Open(path_, O_RDONLY | O_NONBLOCK));
  struct stat info{};
  if (fstat(file.Get(), &info) != 0) return SystemError("Cannot read {}", path_);
  if (offset > 0 && ChecksumBefore(file.Get(), offset) != checksum) offset = 0;

  // Most records are as long as the one before.
  std::optional<std::array<char, kHeadSize>> good_head;
  Window window(file.Get(), info.st_size);
  for (int64_t room = 0; (room = info.st_size - offset - kHeadSize - kChecksumSize) >= 0;) {
    ASSIGN_OR_RETURN(const std::string_view head, window.At(offset, kHeadSize));
    if (!good_head || std::memcmp(good_head->data(), head.data(), kHeadSize) != 0) {
      if (!IsIntact(head)) return DataLoss("{} is damaged at byte {}.", path_, offset);
      head.copy(good_head.emplace().data(), kHeadSize);
    }
    const auto length = NumberAt<int64_t>(head);
    if (length < 0 || length > room) break;
    bool wants_more = true;
    if (length <= kLargestRecord) {
      ASSIGN_OR_RETURN(const std::string_view data,
                       window.At(offset + kHeadSize, length + kChecksumSize));
      if (IsIntact(data)) wants_more = visit(data.substr(0, length));
      checksum = NumberAt<uint32_t>(data.substr(length));
    } else {
      checksum =
          ChecksumBefore(file.Get(), offset + kHeadSize + length + kChecksumSize).value_or(0);
    }
    offset += kHeadSize + length + kChecksumSize;
    if (!wants_more) break;
  }
  return OkStatus();
}

}  // namespace shunter::events
