#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "net/http/message.h"

namespace shunter::console {

// A file that the program carries, by its path below /console/. Any other path is a view, and gets
// the page. `known` is the browser's If-None-Match.
http::Response AssetAt(std::string_view path, std::string_view known);

// Makes a browser save an answer, whatever it holds.
std::pair<std::string, std::string> AttachmentHeader(std::string_view file_name);

}  // namespace shunter::console
