#include "services/logs/plain_text.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/json.h"

namespace shunter::logs {
namespace {

bool IsControl(char byte) {
  return (static_cast<unsigned char>(byte) < ' ' && byte != '\t' && byte != '\n') || byte == '\x7f';
}

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80; }

// The control character at the start of `text`, with the sequence that it begins. A title that is
// never ended is left as text, so that it cannot hide the rest of the line.
std::string_view ControlAt(std::string_view text) {
  static const RE2 kSequence(
      R"(\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|$)|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~]))",
      RE2::Latin1);
  re2::StringPiece rest(text);
  const bool is_sequence = text[0] == '\x1b' && RE2::Consume(&rest, kSequence);
  return text.substr(0, is_sequence ? text.size() - rest.size() : 1);
}

// Text with a cursor. What is written replaces the characters that the cursor was moved back over.
class Screen {
 public:
  void Write(std::string_view text) {
    for (; !text.empty() && !after_.empty(); text.remove_prefix(1)) {
      if (text[0] == '\n') MoveToEnd();
      if (!ContinuesCharacter(text[0])) DropNext();
      before_.push_back(text[0]);
    }
    before_.append(text);
  }

  void MoveBack() {
    while (!before_.empty() && before_.back() != '\n') {
      after_.push_back(before_.back());
      before_.pop_back();
      if (!ContinuesCharacter(after_.back())) return;
    }
  }

  void EraseToEnd() { after_.clear(); }

  std::string Finish() {
    MoveToEnd();
    return std::move(before_);
  }

 private:
  void MoveToEnd() {
    before_.append(after_.rbegin(), after_.rend());
    after_.clear();
  }

  void DropNext() {
    if (!after_.empty()) after_.pop_back();
    while (!after_.empty() && ContinuesCharacter(after_.back())) after_.pop_back();
  }

  std::string before_;
  // The bytes after the cursor, the last first.
  std::string after_;
};

// Of the string with which `json` begins, and both its quotes.
size_t QuotedSize(std::string_view json) {
  size_t end = 1;
  while (end < json.size() && json[end] != '"') end += json[end] == '\\' ? 2 : 1;
  return std::min(end + 1, json.size());
}

}  // namespace

std::string PlainText(std::string_view output) {
  Screen screen;
  while (true) {
    const size_t size = std::ranges::find_if(output, IsControl) - output.begin();
    screen.Write(output.substr(0, size));
    output.remove_prefix(size);
    if (output.empty()) return screen.Finish();
    const std::string_view control = ControlAt(output);
    output.remove_prefix(control.size());
    if (control == "\b") screen.MoveBack();
    if (control == "\x1b[K" || control == "\x1b[0K") screen.EraseToEnd();
    // Inside an entry it ends a line, as it does in a program's output.
    if (control == "\r" && !output.starts_with('\n')) screen.Write("\n");
  }
}

std::string WithoutEscapes(std::string_view json) {
  std::string text;
  for (size_t start = json.find('"'); start != std::string_view::npos; start = json.find('"')) {
    const std::string_view quoted = json.substr(start, QuotedSize(json.substr(start)));
    const Json read =
        Contains(quoted, "\\") ? Json::parse(quoted, nullptr, /*allow_exceptions=*/false) : Json();
    text.append(json.substr(0, start));
    text += read.is_string() ? Format(R"("{}")", read.get<std::string>()) : std::string(quoted);
    json.remove_prefix(start + quoted.size());
  }
  return text.append(json);
}

}  // namespace shunter::logs
