#include "cli/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/process.h"

namespace shunter::cli {
namespace {

void Say(std::string_view label, std::string_view line) {
  WriteAll(STDERR_FILENO, Format("{}{}\n", label, line)).IgnoreError();
}

}  // namespace

std::string Painted(std::string_view text, Colour colour, int fd) {
  if (isatty(fd) == 0 || !GetEnv("NO_COLOR").empty() || GetEnv("TERM") == "dumb")
    return std::string(text);
  return Format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

Status Print(std::string_view line) { return WriteAll(STDOUT_FILENO, Format("{}\n", line)); }

void Notice(std::string_view line) { Say("", line); }

void Warning(std::string_view line) {
  Say(Painted("warning: ", Colour::kYellow, STDERR_FILENO), line);
}

void Failure(std::string_view line) { Say(Painted("error: ", Colour::kRed, STDERR_FILENO), line); }

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

Strings Columns(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], CountCodePoints(row[i]));
  }
  Strings lines;
  lines.reserve(rows.size());
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += row[i];
      if (i + 1 < row.size()) line.append(widths[i] - CountCodePoints(row[i]) + 2, ' ');
    }
    lines.push_back(Printable(std::move(line)));
  }
  return lines;
}

Status PrintTable(const std::vector<Strings>& rows) {
  for (const std::string& line : Columns(rows)) RETURN_IF_ERROR(Print(line));
  return OkStatus();
}

bool Panel::IsPossible() { return isatty(STDERR_FILENO) != 0 && GetEnv("TERM") != "dumb"; }

size_t Panel::Height() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

void Panel::Draw(const Strings& lines) {
  if (drawn_ == 0 && lines.empty()) return;
  // Up over the old lines, and clear from there. The terminal is told to cut long lines, not to
  // wrap them, so that each takes one row.
  std::string text = drawn_ == 0 ? "" : Format("\r\x1b[{}A\x1b[J", drawn_);
  text += "\x1b[?7l";
  for (const std::string& line : lines) text += Printable(line) + "\n";
  WriteAll(STDERR_FILENO, text + "\x1b[?7h").IgnoreError();
  drawn_ = lines.size();
}

bool ReaderHasGone() {
  pollfd output{.fd = STDOUT_FILENO};
  return poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0;
}

std::optional<bool> Ask(std::string_view question) {
  WriteAll(STDERR_FILENO, Format("{} [y/N] ", question)).IgnoreError();
  std::array<char, 256> buffer{};
  const size_t count = ReadSome(STDIN_FILENO, buffer).value_or(0);
  if (count == 0 || isatty(STDIN_FILENO) == 0) Notice("");
  if (count == 0) return std::nullopt;
  const std::string answer = ToLower(Trim(Cut({buffer.data(), count}, "\n").first));
  return answer == "y" || answer == "yes";
}

bool Confirm(std::string_view question) {
  return isatty(STDIN_FILENO) == 0 || Ask(question).value_or(false);
}

}  // namespace shunter::cli
