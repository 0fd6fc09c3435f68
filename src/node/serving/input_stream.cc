#include "node/serving/input_stream.h"

#include <fcntl.h>
#include <zlib.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/file.h"

namespace shunter::serving {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kReadSize = size_t{64} << 10U;

// The library that the service has for this cannot be linked into a static program.
uint32_t Crc32c(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
      table[byte] = crc;
    }
    return table;
  }();
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) crc = kTable[(crc ^ byte) & 0xFFU] ^ (crc >> 8U);
  return ~crc;
}

template <typename Number>
Number NumberIn(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

StatusOr<size_t> ReadGzip(gzFile file, std::span<char> buffer) {
  const int count = gzread(file, buffer.data(), static_cast<unsigned>(buffer.size()));
  if (count > 0) return count;
  int code = Z_OK;
  const std::string_view reason = gzerror(file, &code);
  if (code == Z_OK) return 0;
  return DataLoss("Its gzip data is damaged ({}).", Cut(reason, ": ").second);
}

}  // namespace

StatusOr<InputStream> InputStream::Open(const std::string& path) {
  ASSIGN_OR_RETURN(Fd file, shunter::Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(const std::string head, ReadAt(file.Get(), 0, kRecordHeadSize));
  // A record's length can look like the start of gzip.
  if (!head.starts_with("\x1F\x8B") || RecordLengthIn(head)) {
    return InputStream([plain = std::make_shared<Fd>(std::move(file))](std::span<char> buffer) {
      return ReadSome(plain->Get(), buffer);
    });
  }
  const std::shared_ptr<gzFile_s> packed(gzdopen(file.Release(), "r"), gzclose);
  if (!packed) return SystemError("Cannot read {}", path);
  return InputStream([packed](std::span<char> buffer) { return ReadGzip(packed.get(), buffer); });
}

std::string_view InputStream::Peek(size_t size) {
  while (buffer_.size() - start_ < size && !has_ended_) {
    buffer_.erase(0, std::exchange(start_, 0));
    const size_t kept = buffer_.size();
    buffer_.resize(kept + kReadSize);
    const StatusOr<size_t> count = source_(std::span(buffer_).subspan(kept));
    buffer_.resize(kept + count.value_or(0));
    has_ended_ = count.value_or(0) == 0;
    failure_ = count.status();
  }
  return std::string_view(buffer_).substr(start_, size);
}

std::optional<InputStream::Line> InputStream::NextLine() {
  if (Peek(1).empty()) return std::nullopt;
  Line line;
  while (!Peek(1).empty()) {
    const std::string_view rest = std::string_view(buffer_).substr(start_);
    const std::string_view part(
        rest.begin(), std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }));
    line.is_too_long |= line.text.size() + part.size() > kLargestRow;
    if (!line.is_too_long) line.text += part;
    Skip(part.size());
    if (part.size() == rest.size()) continue;
    Skip(Peek(2) == "\r\n" ? 2 : 1);
    return line;
  }
  // What comes just before damage may be a part of a line, and still look whole.
  return failure_.ok() ? std::optional(std::move(line)) : std::nullopt;
}

std::optional<uint64_t> RecordLengthIn(std::string_view head) {
  if (head.size() != kRecordHeadSize || !HasRightChecksum(head)) return std::nullopt;
  return NumberIn<uint64_t>(head);
}

bool HasRightChecksum(std::string_view bytes) {
  const size_t length = bytes.size() - sizeof(uint32_t);
  return std::rotr(Crc32c(bytes.substr(0, length)), 15) + 0xA282EAD8U ==
         NumberIn<uint32_t>(bytes.substr(length));
}

}  // namespace shunter::serving
