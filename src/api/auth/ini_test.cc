#include "api/auth/ini.h"

#include <vector>

#include "base/testing.h"

namespace shunter::auth {
namespace {

TEST(IniValue, ReadsWhatConfigparserReads) {
  const std::vector<std::pair<std::string_view, std::optional<std::string>>> cases = {
      {"[core]\nproject = a\n", "a"},
      {"[core]\r\n  Project: example.com:a \r\n  zone = b\r\n", "example.com:a"},
      {"[core]\nproject =\n", ""},
      {"[core]\nproject =\n  a\n", "a"},
      {"[core]\nnonsense\nproject = a=b", "a=b"},
      {"[core]\n# project = a\n; project = b\n", std::nullopt},
      {"[core]\nnote = a\n  project = b\n", std::nullopt},
      {"project = a\n[core]\n[ai]\nproject = b\n", std::nullopt},
      {"", std::nullopt},
  };
  for (const auto& [text, value] : cases)
    EXPECT_EQ(IniValue(text, "core", "project"), value) << text;
}

}  // namespace
}  // namespace shunter::auth
