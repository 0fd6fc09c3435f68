#include "services/console/tar_writer.h"

#include <algorithm>

namespace shunter::console {
namespace {

constexpr size_t kTarBlock = 512;
constexpr size_t kLongestTarName = 100;

// Twelve bytes: octal digits, or else a mark and the number in base 256.
std::string TarNumber(uint64_t number) {
  if (number < (uint64_t{1} << 33U)) return Format("{:011o} ", number);
  std::string field(12, '\0');
  field[0] = '\x80';
  for (size_t i = 11; number > 0; --i, number >>= 8U) field[i] = static_cast<char>(number & 0xFFU);
  return field;
}

std::string TarHeader(std::string_view name, char type, uint64_t size, Nanos time) {
  std::string header(kTarBlock, '\0');
  const auto put = [&](size_t at, std::string_view field) {
    header.replace(at, field.size(), field);
  };
  put(0, name.substr(0, kLongestTarName));
  put(100, type == '5' ? "0000755" : "0000644");
  put(108, "0000000");
  put(116, "0000000");
  put(124, TarNumber(size));
  put(136, TarNumber(std::max<Nanos>(time, 0) / kSecond));
  // The checksum counts its own field as spaces.
  put(148, "        ");
  header[156] = type;
  put(257, "ustar  ");
  unsigned sum = 0;
  for (const char byte : header) sum += static_cast<unsigned char>(byte);
  put(148, Format("{:06o}{}", sum, '\0'));
  return header;
}

}  // namespace

Status TarWriter::Begin(const std::string& name, int64_t size, Nanos time) {
  // A long name is the content of an entry before the file's own.
  if (name.size() > kLongestTarName) {
    RETURN_IF_ERROR(
        Write(Padding() + TarHeader("././@LongLink", 'L', name.size() + 1, 0) + name + '\0'));
  }
  return Write(Padding() + TarHeader(name, name.ends_with('/') ? '5' : '0', size, time));
}

Status TarWriter::Write(std::string_view bytes) {
  if (bytes.empty()) return OkStatus();
  written_ += bytes.size();
  return connection_->Write(Format("{:x}\r\n{}\r\n", bytes.size(), bytes));
}

Status TarWriter::Finish() {
  RETURN_IF_ERROR(Write(Padding() + std::string(2 * kTarBlock, '\0')));
  return connection_->Write("0\r\n\r\n");
}

std::string TarWriter::Padding() const {
  std::string padding((kTarBlock - (written_ % kTarBlock)) % kTarBlock, '\0');
  return padding;
}

}  // namespace shunter::console
