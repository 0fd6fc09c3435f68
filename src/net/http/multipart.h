#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "net/http/message.h"

namespace shunter::http {

// Reads a multipart body as it arrives. Lines may end in CRLF or in a bare LF; the first boundary
// line settles which, so that content that ends in a carriage return stays whole.
class MultipartReader final : public Reader {
 public:
  // The boundary that a Content-Type names, in double quotes, single quotes or none.
  static StatusOr<std::string> BoundaryOf(std::string_view content_type);

  MultipartReader(Reader* body, const std::string& boundary)
      : body_(body), delimiter_("\n--" + boundary) {}

  // Skips to the next part and returns its headers, or nothing after the last.
  StatusOr<std::optional<StringMap>> NextPart();
  // The current part's content.
  StatusOr<size_t> Read(std::span<char> buffer) override;

 private:
  std::string_view Unread() const { return std::string_view(window_).substr(position_); }
  Status Fill();
  StatusOr<std::string> ReadLine();
  // How many unread bytes are surely content, and whether the part ends after them.
  std::pair<size_t, bool> ScanForDelimiter() const;

  Reader* body_;
  std::string delimiter_;
  // The newline lets the first boundary, which has none before it, match like the others.
  std::string window_ = "\n";
  size_t position_ = 0;
  bool body_ended_ = false;
  bool in_first_boundary_ = true;
};

}  // namespace shunter::http
