#include "services/logs/plain_text.h"

#include <random>

#include "base/testing.h"
#include "services/logs/record_content.h"

namespace shunter::logs {
namespace {

TEST(PlainTextTest, LeavesWhatATerminalWouldShow) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"loss: \x1b[1;32m0.53\x1b[0m", "loss: 0.53"},
      {"done\x1b(B\x1b[m\x0f.", "done."},
      {"\x1b]8;;http://a/b\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\a!", "link !"},
      {"\x1b]never ended", "never ended"},
      {"cut short\x1b[3", "cut short"},
      {"10%\b\b\b20%", "20%"},
      {"1/9 [=>..]\b\b\b\b\b\b\b\b\b\b\b\b", "1/9 [=>..]"},
      {"é✓\b\bab", "ab"},
      {"abc\b\bé", "aéc"},
      {"long\b\b\x1b[K", "lo"},
      {"ab\b\nc\b\bd", "ab\nd"},
      {"a\tb\r\nc\rd\a", "a\tb\nc\nd"},
  };
  for (const auto& [output, shown] : cases) EXPECT_EQ(PlainText(output), shown) << Quoted(output);
}

TEST(PlainTextTest, GivesWholeCharactersAndNoControlsWhateverItIsGiven) {
  const Strings pieces = {"\x1b", "[", "]", "\b", "\b", "K", "m", "é", "✓", "\n", "\r", "\a", "1"};
  std::mt19937 random(1);  // NOLINT(*-msc*): the test is seeded.
  for (int round = 0; round < 2000; ++round) {
    std::string output;
    for (int i = 0; i < 20; ++i) output += pieces[random() % pieces.size()];
    const std::string shown = PlainText(output);
    ASSERT_TRUE(IsUtf8(shown)) << Quoted(output);
    ASSERT_EQ(shown.find_first_of("\x1b\b\r\a"), std::string::npos) << Quoted(output);
  }
}

TEST(ReadableTextTest, UndoesTheEscapesOfJsonAndOfNothingElse) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"z": "caf\u00e9 \"x\"\n", "a": 1.50})", "{\"z\": \"café \"x\"\n\", \"a\": 1.50}"},
      {R"({"loss": NaN, "m": "\u001b[31mC:\\new"})", R"({"loss": NaN, "m": "C:\new"})"},
      {R"({'python': "C:\new"})", R"({'python': "C:\new"})"},
      {R"(opened "C:\new")", R"(opened "C:\new")"},
      {R"({"message": "\"a\\n\"", "trace": "b\nc", "logging.googleapis.com/labels": {}})",
       "\"a\\n\" {\"trace\":\"b\nc\"}"},
  };
  for (const auto& [line, shown] : cases) EXPECT_EQ(ReadableText({.text = line}), shown);
}

}  // namespace
}  // namespace shunter::logs
