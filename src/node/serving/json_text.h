#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

// JSON that is passed on as its author wrote it. Parsing and printing it would reorder keys and
// round long numbers, and would refuse the NaN and Infinity that Python writes.
namespace shunter::serving {

// One valid value on one line, with no space between its parts. The error says what is wrong.
StatusOr<std::string> CompactJson(std::string_view text);
// Puts NaN, Infinity and -Infinity in quotes, as protocol buffers have them.
std::string QuoteNonFinite(std::string_view text);

struct JsonItem {
  // Empty in an array.
  std::string key;
  std::string value;
};
// The items of an array or an object that CompactJson() gave. None for any other value.
std::vector<JsonItem> ItemsOf(std::string_view compact);

std::string JsonText(std::string_view text);
std::string ArrayOf(const std::vector<JsonItem>& items);
std::string ObjectOf(const std::vector<JsonItem>& items);

}  // namespace shunter::serving
