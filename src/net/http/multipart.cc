#include "net/http/multipart.h"

#include <array>
#include <cstring>

namespace shunter::http {
namespace {

constexpr size_t kFillSize = size_t{32} << 10U;
constexpr size_t kLongestPartHead = size_t{64} << 10U;

}  // namespace

StatusOr<std::string> MultipartReader::BoundaryOf(std::string_view content_type) {
  const size_t at = ToLower(content_type).find("boundary=");
  std::string_view boundary;
  if (at != std::string::npos)
    boundary = Trim(Cut(Cut(content_type.substr(at), "=").second, ";").first);
  if (boundary.size() > 2 && (boundary.front() == '"' || boundary.front() == '\'')) {
    boundary = boundary.substr(1, boundary.size() - 2);
  }
  if (boundary.empty()) {
    return InvalidArgument("The Content-Type {} names no boundary.", Quoted(content_type));
  }
  return std::string(boundary);
}

StatusOr<std::optional<StringMap>> MultipartReader::NextPart() {
  std::array<char, 4096> skipped{};
  for (size_t count = 1; count > 0;) {
    ASSIGN_OR_RETURN(count, Read(skipped));
  }
  position_ += delimiter_.size();
  if (Unread().starts_with("--")) return std::nullopt;
  ASSIGN_OR_RETURN(const std::string rest_of_boundary_line, ReadLine());
  if (std::exchange(in_first_boundary_, false) && rest_of_boundary_line.ends_with('\r')) {
    delimiter_.insert(0, "\r");
  }

  std::string head;
  while (head.size() < kLongestPartHead) {
    ASSIGN_OR_RETURN(const std::string line, ReadLine());
    if (Trim(line).empty()) return ParseHeaderLines(head);
    head += line + "\n";
  }
  return InvalidArgument("The headers of a part are over {} bytes.", kLongestPartHead);
}

StatusOr<size_t> MultipartReader::Read(std::span<char> buffer) {
  while (true) {
    const auto [content, part_ends] = ScanForDelimiter();
    if (content > 0 || part_ends) {
      const size_t count = Unread().substr(0, content).copy(buffer.data(), buffer.size());
      position_ += count;
      return count;
    }
    RETURN_IF_ERROR(Fill());
  }
}

std::pair<size_t, bool> MultipartReader::ScanForDelimiter() const {
  const std::string_view unread = Unread();
  for (size_t from = 0;;) {
    const void* found =
        memmem(unread.data() + from, unread.size() - from, delimiter_.data(), delimiter_.size());
    if (found == nullptr)
      return {unread.size() - std::min(unread.size(), delimiter_.size()), false};
    const size_t at = static_cast<const char*>(found) - unread.data();
    // Content may hold a line that merely starts like the boundary.
    const std::string_view after = unread.substr(at + delimiter_.size(), 2);
    if (after.size() < 2) return {at, false};
    if (after == "--" || after == "\r\n" || after.starts_with('\n')) return {at, true};
    from = at + 1;
  }
}

Status MultipartReader::Fill() {
  if (body_ended_) return InvalidArgument("The multipart body ends before its closing boundary.");
  window_.erase(0, std::exchange(position_, 0));
  const size_t kept = window_.size();
  window_.resize(kept + kFillSize);
  const StatusOr<size_t> count = body_->Read({window_.data() + kept, kFillSize});
  window_.resize(kept + count.value_or(0));
  body_ended_ = window_.size() == kept;
  return count.status();
}

StatusOr<std::string> MultipartReader::ReadLine() {
  while (!Contains(Unread(), "\n")) {
    if (Unread().size() > kLongestPartHead) return InvalidArgument("A part's header is too long.");
    RETURN_IF_ERROR(Fill());
  }
  std::string line(Cut(Unread(), "\n").first);
  position_ += line.size() + 1;
  return line;
}

}  // namespace shunter::http
