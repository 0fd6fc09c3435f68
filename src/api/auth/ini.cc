#include "api/auth/ini.h"

#include "base/text.h"

namespace shunter::auth {

std::optional<std::string> IniValue(std::string_view text, std::string_view section,
                                    std::string_view name) {
  constexpr size_t kNone = std::string_view::npos;
  std::optional<std::string> value;
  bool in_section = false;
  bool in_value = false;
  // A line that is indented more than the last option goes on with its value.
  size_t option_indent = kNone;
  for (const std::string& whole : Split(text, '\n')) {
    const std::string_view line = Trim(whole);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    const size_t indent = whole.find(line.front());
    if (indent > option_indent) {
      if (in_value && value) value->append("\n").append(line);
    } else if (line.starts_with('[') && Contains(line, "]")) {
      in_section = line.substr(1, line.rfind(']') - 1) == section;
      option_indent = kNone;
    } else if (const size_t sign = line.find_first_of("=:"); sign != kNone) {
      in_value = in_section && ToLower(Trim(line.substr(0, sign))) == name;
      if (in_value) value = Trim(line.substr(sign + 1));
      option_indent = indent;
    }
  }
  if (value) value = std::string(Trim(*value));
  return value;
}

}  // namespace shunter::auth
