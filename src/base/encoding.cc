#include "base/encoding.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <boost/algorithm/hex.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace shunter {
namespace {

absl::string_view View(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string HexEncode(std::string_view bytes) {
  return boost::algorithm::hex_lower(std::string(bytes));
}

std::string Base64Encode(std::string_view bytes) { return absl::Base64Escape(View(bytes)); }

std::string Base64UrlEncode(std::string_view bytes) {
  return absl::WebSafeBase64Escape(View(bytes));
}

std::optional<std::string> Base64Decode(std::string_view text) {
  std::string bytes;
  if (absl::Base64Unescape(View(text), &bytes) || absl::WebSafeBase64Unescape(View(text), &bytes)) {
    return bytes;
  }
  return std::nullopt;
}

std::string PercentEncode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string PercentEncodePath(std::string_view path) {
  return boost::urls::encode(path, boost::urls::unreserved_chars + '/');
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size() && absl::ascii_isxdigit(text[i + 1]) &&
        absl::ascii_isxdigit(text[i + 2])) {
      decoded += absl::HexStringToBytes(View(text.substr(i + 1, 2)));
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace shunter
