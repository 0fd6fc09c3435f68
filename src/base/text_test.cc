#include "base/text.h"

#include "base/clock.h"
#include "base/encoding.h"
#include "base/json.h"
#include "base/process.h"
#include "base/testing.h"

namespace shunter {
namespace {

TEST(TextTest, NearestFindsTheWordThatWasMeant) {
  const Strings names = {"replicaCount", "machineSpec", "imageUri", "args", "env"};
  EXPECT_EQ(Nearest("replicaCont", names), "replicaCount");
  EXPECT_EQ(Nearest("Machine-Spec", names), "machineSpec");
  EXPECT_EQ(Nearest("image", names), "imageUri");
  EXPECT_EQ(Nearest("agrs", names), "args");
  EXPECT_EQ(Nearest("colour", names), std::nullopt);
}

TEST(TextTest, WildcardsMatchWholeText) {
  EXPECT_TRUE(MatchesWildcard("gcr.io/a/b:1", "gcr.io/*:1"));
  EXPECT_TRUE(MatchesWildcard("", "*"));
  EXPECT_FALSE(MatchesWildcard("aba", "ab*ba"));
  EXPECT_FALSE(MatchesWildcard("abc", "ab"));
}

TEST(TextTest, AShellReadsQuotedWordsBackUnchanged) {
  for (const std::string word : {"", "a b", "it's", "$HOME `id`", "*", "a\nb", "\\", "~", "é"}) {
    const Captured run = Must(Capture({.command = {"sh", "-c", "printf %s " + ShellQuoted(word)}}));
    EXPECT_EQ(run.output, word);
  }
}

TEST(TextTest, MendsOnlyWhatIsNotUtf8) {
  EXPECT_EQ(ToUtf8("é✓😀"), "é✓😀");
  EXPECT_EQ(ToUtf8("a\xFFz"), "a\uFFFDz");
  for (const char* bad : {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x9C"})
    EXPECT_FALSE(IsUtf8(bad));
  EXPECT_EQ(ToUtf8("cut \xE2\x9C"), "cut \uFFFD");
}

TEST(EncodingTest, PercentEncodingRoundTripsEveryByte) {
  std::string bytes;
  for (int i = 0; i < 256; ++i) bytes += static_cast<char>(i);
  EXPECT_EQ(PercentDecode(PercentEncode(bytes)), bytes);
  EXPECT_EQ(PercentEncode("a/b c"), "a%2Fb%20c");
  EXPECT_EQ(PercentDecode("100%+%zz%4"), "100%+%zz%4");
}

TEST(ClockTest, ReadsAndWritesTimes) {
  EXPECT_EQ(ParseTimestamp("1970-01-01T01:00:01.5+01:00"), 1500 * kMillisecond);
  EXPECT_EQ(ParseTimestamp("1970-01-02"), kDay);
  EXPECT_EQ(ParseTimestamp("yesterday"), std::nullopt);
  EXPECT_EQ(FormatTimestamp(kDay + kMillisecond), "1970-01-02T00:00:00.001Z");
  EXPECT_EQ(FormatDuration(185 * kSecond), "3m5s");
  EXPECT_EQ(FormatDuration(7 * kDay), "7d");
}

TEST(JsonTest, RefusesDeepNestingWithoutOverflowingTheStack) {
  const std::string deep =
      Format(R"({{"a":{}{}}})", std::string(100'000, '['), std::string(100'000, ']'));
  EXPECT_THAT(Outcome(ParseJsonObject(deep)), HasSubstr("nested more than 64"));
  EXPECT_TRUE(ParseJsonObject(Format(R"({{"a":"\"{}"}})", std::string(100, '['))).ok());
}

}  // namespace
}  // namespace shunter
