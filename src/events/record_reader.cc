#include "events/record_reader.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/file.h"

namespace shunter::events {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kLengthSize = 8;
constexpr int64_t kChecksumSize = 4;
constexpr int64_t kHeadSize = kLengthSize + kChecksumSize;
constexpr int64_t kBlockSize = int64_t{1} << 20U;

template <typename Number>
Number NumberAt(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

// `bytes` end in the checksum of the rest.
bool IsIntact(std::string_view bytes) {
  const size_t length = bytes.size() - kChecksumSize;
  return MaskedChecksum(bytes.substr(0, length)) == NumberAt<uint32_t>(bytes.substr(length));
}

// A block of a file, so that small records cost no system call each.
class Window {
 public:
  explicit Window(int fd) : fd_(fd) {}

  // Offsets never go back.
  StatusOr<std::string_view> At(int64_t offset, int64_t length) {
    if (offset + length > start_ + std::ssize(block_)) {
      start_ = offset;
      ASSIGN_OR_RETURN(block_, ReadAt(fd_, offset, std::max(length, kBlockSize)));
      if (std::ssize(block_) < length) return Aborted("An event file shrank while it was read.");
    }
    return std::string_view(block_).substr(offset - start_, length);
  }

 private:
  int fd_;
  int64_t start_ = 0;
  std::string block_;
};

}  // namespace

uint32_t MaskedChecksum(std::string_view bytes) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): ISA-L only reads it.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return std::rotr(~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U), 15) + 0xA282EAD8U;
}

Status RecordReader::ReadNew(const std::function<void(std::string_view)>& visit) {
  // Whatever has that name, such as a pipe, must not hold the reader up.
  ASSIGN_OR_RETURN(const Fd file, Open(path_, O_RDONLY | O_NONBLOCK));
  struct stat info{};
  if (fstat(file.Get(), &info) != 0) return SystemError("Cannot read {}", path_);
  if (std::exchange(inode_, info.st_ino) != info.st_ino || info.st_size < offset_) offset_ = 0;

  Window window(file.Get());
  for (int64_t room = 0; (room = info.st_size - offset_ - kHeadSize - kChecksumSize) >= 0;) {
    ASSIGN_OR_RETURN(const std::string_view head, window.At(offset_, kHeadSize));
    if (!IsIntact(head)) return DataLoss("{} is damaged at byte {}.", path_, offset_);
    const auto length = NumberAt<int64_t>(head);
    if (length < 0 || length > room) break;
    if (length <= kLargestRecord) {
      ASSIGN_OR_RETURN(const std::string_view data,
                       window.At(offset_ + kHeadSize, length + kChecksumSize));
      if (IsIntact(data)) visit(data.substr(0, length));
    }
    offset_ += kHeadSize + length + kChecksumSize;
  }
  return OkStatus();
}

}  // namespace shunter::events
