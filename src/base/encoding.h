#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shunter {

std::string HexEncode(std::string_view bytes);
std::string Base64Encode(std::string_view bytes);
// Without padding, and safe in a URL.
std::string Base64UrlEncode(std::string_view bytes);
// Takes either alphabet.
std::optional<std::string> Base64Decode(std::string_view text);

// Escapes all but letters, digits and `-._~`; slashes too.
std::string PercentEncode(std::string_view text);
// The same, but for slashes.
std::string PercentEncodePath(std::string_view path);
// A `%` that starts no escape stays as it is.
std::string PercentDecode(std::string_view text);

}  // namespace shunter
