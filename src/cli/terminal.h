#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

// Results go to standard output, all else to standard error. Colour is only for a terminal.
namespace shunter::cli {

enum class Colour : uint8_t { kRed = 31, kGreen, kYellow, kBlue, kMagenta, kCyan };

std::string Painted(std::string_view text, Colour colour, int fd);

// Each adds the newline.
Status Print(std::string_view line);
void Notice(std::string_view line);
void Warning(std::string_view line);
void Failure(std::string_view line);

// In columns. Control characters in a cell are shown as `?`, so that no name can forge a row.
Status PrintTable(const std::vector<Strings>& rows);

// Standard output is a pipe whose reader, such as `head`, has had enough.
bool ReaderHasGone();

// True without asking if standard input is not a terminal.
bool Confirm(std::string_view question);

}  // namespace shunter::cli
