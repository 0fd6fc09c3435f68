#include "base/testing.h"
#include "cli/flags/duration.h"
#include "cli/flags/env_file.h"

namespace shunter::cli {
namespace {

TEST(Duration, IsReadAsPeopleTypeIt) {
  const std::map<std::string, Nanos> cases = {
      {"90", 90 * kSecond},       {"0.5s", 500 * kMillisecond},
      {"5m", 5 * kMinute},        {"1h30m", 90 * kMinute},
      {"1.5H", 90 * kMinute},     {"1 hour 30 min", 90 * kMinute},
      {"2d", 2 * kDay},           {"2w", 14 * kDay},
      {"01:30:00", 90 * kMinute}, {"1-12:00:00", 36 * kHour}};
  for (const auto& [text, length] : cases) EXPECT_EQ(ParseDuration(text), length) << text;
  for (const char* text : {"", "0", "-1h", "h", "1h30", "30:00", "2x", "nan", "inf", "99999w"})
    EXPECT_EQ(ParseDuration(text), std::nullopt) << text;
}

TEST(EnvFile, IsReadAsDotenvReadsItWithNothingExpanded) {
  const StringMap cases = {{"A=1", "1"},
                           {"\n# A=0\n  export A = two words  # why\n", "two words"},
                           {"A=0\nA=b=c#d", "b=c#d"},
                           {"A=", ""},
                           {"A= # nothing", ""},
                           {"A=$(date) ${HOME} $B `id`", "$(date) ${HOME} $B `id`"},
                           {R"(A={"k": "v"})", R"({"k": "v"})"},
                           {R"(A=" a # b\n\"c\" \d" # why)", " a # b\n\"c\" \\d"},
                           {R"(A='a\n "b" it\'s')", R"(a\n "b" it's)"},
                           {"A=\"one\ntwo\"\n", "one\ntwo"},
                           {"NOT_IN_THIS_SHELL\nA=1", "1"}};
  for (const auto& [text, value] : cases)
    EXPECT_EQ(Must(ParseEnvFile(text, ".env")), (StringMap{{"A", value}})) << text;
}

TEST(EnvFile, AMistakeIsNamedByItsLineAndShowsNoValue) {
  const StringMap cases = {{"A=1\nB: hidden", ".env:2: Write NAME=VALUE"},
                           {"my-key=hidden", ".env:1: Write NAME=VALUE"},
                           {"A='x\ny'\nB=\"hidden\nC=1", ".env:3: The value of B has no closing"},
                           {"A=\"x\"hidden", ".env:1: The value of A goes on after"}};
  for (const auto& [text, start] : cases) {
    const std::string message = MessageOf(ParseEnvFile(text, ".env").status());
    EXPECT_TRUE(message.starts_with(start) && !Contains(message, "hidden")) << message;
  }
}

}  // namespace
}  // namespace shunter::cli
