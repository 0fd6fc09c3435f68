#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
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

// Control characters become `?`, so that no name can forge a line.
std::string Printable(std::string text);
// A printable line for each row.
Strings Columns(const std::vector<Strings>& rows);
Status PrintTable(const std::vector<Strings>& rows);

// Lines at the foot of the terminal on standard error, which are drawn again in place.
class Panel {
 public:
  static bool IsPossible();
  static size_t Height();

  void Draw(const Strings& lines);
  void Erase() { Draw({}); }

 private:
  size_t drawn_ = 0;
};

// Standard output is a pipe whose reader, such as `head`, has had enough.
bool ReaderHasGone();

// Reads a yes or no from standard input, terminal or not. Nothing if that has ended.
std::optional<bool> Ask(std::string_view question);
// True without asking if standard input is not a terminal.
bool Confirm(std::string_view question);

}  // namespace shunter::cli
