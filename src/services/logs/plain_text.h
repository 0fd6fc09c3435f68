#pragma once

#include <string>
#include <string_view>

namespace shunter::logs {

// The text that a terminal would leave on its screen: without colours, titles, the addresses of
// links and other control sequences, and with backspaces applied. Tabs and newlines stay.
std::string PlainText(std::string_view output);

// JSON with each escape in its strings replaced by what it stands for, and nothing else changed.
// The result is for people, and may no longer be JSON.
std::string WithoutEscapes(std::string_view json);

}  // namespace shunter::logs
