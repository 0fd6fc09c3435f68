#include "cli/flags/env_file.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/process.h"
#include "client/launcher/member.h"

namespace shunter::cli {
namespace {

class EnvFileParser {
 public:
  explicit EnvFileParser(std::string_view text) : rest_(text) {}

  std::string_view Rest() const { return rest_; }

  // Reads one line, or more if a value in quotes goes on.
  Status ReadEntry(StringMap& variables) {
    SkipBlanks();
    if (TakeEndOfLine()) return OkStatus();
    if (ConsumePrefix(rest_, "export ") || ConsumePrefix(rest_, "export\t")) SkipBlanks();
    const std::string name(Take(rest_.find_first_of("= \t\n")));
    SkipBlanks();
    const bool has_value = ConsumePrefix(rest_, "=");
    if (!IsVariableName(name) || !(has_value || TakeEndOfLine())) {
      return InvalidArgument(
          "Write NAME=VALUE, with letters, digits and \"_\" in the name. A value of several lines "
          "needs quotes.");
    }
    if (has_value) {
      ASSIGN_OR_RETURN(variables[name], ReadValue(name));
    } else if (const StringMap shell = CurrentEnvironment(); shell.contains(name)) {
      variables[name] = shell.at(name);
    }
    return OkStatus();
  }

 private:
  std::string_view Take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void SkipBlanks() { Take(rest_.find_first_not_of(" \t")); }

  // False if more than a comment is left of the line.
  bool TakeEndOfLine() {
    if (rest_.starts_with('#')) Take(rest_.find('\n'));
    return rest_.empty() || ConsumePrefix(rest_, "\n");
  }

  StatusOr<std::string> ReadValue(const std::string& name) {
    const std::string_view line = Cut(rest_, "\n").first;
    if (const std::string_view value = Trim(line);
        !value.starts_with('"') && !value.starts_with('\'')) {
      Take(line.size() + 1);
      // A # begins a comment only after a blank, so that URLs and passwords keep theirs.
      return std::string(Trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
    }
    SkipBlanks();
    const char quote = Take(1).front();
    std::string value;
    while (!rest_.starts_with(quote)) {
      if (rest_.empty()) return InvalidArgument("The value of {} has no closing quote.", name);
      value += TakeCharacter(quote);
    }
    Take(1);
    SkipBlanks();
    if (TakeEndOfLine()) return value;
    return InvalidArgument(
        "The value of {} goes on after its closing quote. Write \\{} for a quote inside it.", name,
        quote);
  }

  // A backslash before any other character is kept, as in a path or a regular expression.
  char TakeCharacter(char quote) {
    const std::string_view escapes = quote == '"' ? R"(\"'nrt)" : R"(\')";
    const std::string_view meanings = quote == '"' ? "\\\"'\n\r\t" : R"(\')";
    const char first = Take(1).front();
    if (first != '\\' || rest_.empty() || !Contains(escapes, rest_.substr(0, 1))) return first;
    return meanings[escapes.find(Take(1))];
  }

  std::string_view rest_;
};

}  // namespace

StatusOr<StringMap> ReadEnvFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, launcher::ReadText(path));
  return ParseEnvFile(text, path);
}

StatusOr<StringMap> ParseEnvFile(std::string_view text, std::string_view path) {
  StringMap variables;
  for (EnvFileParser parser(text); !parser.Rest().empty();) {
    const std::string_view before = text.substr(0, text.size() - parser.Rest().size());
    if (const Status read = parser.ReadEntry(variables); !read.ok())
      return InvalidArgument("{}:{}: {}", path, std::ranges::count(before, '\n') + 1,
                             MessageOf(read));
  }
  return variables;
}

bool IsVariableName(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

}  // namespace shunter::cli
