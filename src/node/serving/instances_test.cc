#include "node/serving/instances.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "node/serving/json_text.h"

namespace shunter::serving {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// What is sent for each row, or "LINE: ERROR".
Strings SentFor(std::string_view file, InputFormat format, const InstanceShape& shape = {}) {
  RowReader reader(InputStream([&](std::span<char> buffer) {
                     const size_t count = file.copy(buffer.data(), 3);
                     file.remove_prefix(count);
                     return count;
                   }),
                   format);
  Strings sent;
  while (const std::optional<Row> row = reader.Next()) {
    const Instance instance =
        InstanceOf(*row, reader.Columns(), {.format = format, .shape = shape}, nullptr);
    sent.push_back(instance.error.ok() ? instance.sent
                                       : Format("{}: {}", row->number, MessageOf(instance.error)));
  }
  return sent;
}

TEST(InstancesTest, PassesJsonOnAsItWasWritten) {
  EXPECT_THAT(SentFor("{\"z\": 123456789012345678901234, \"a\": [NaN, \"x, \\\" y\"]}\n-Infinity",
                      InputFormat::kJsonLines),
              ElementsAre(R"({"z":123456789012345678901234,"a":[NaN,"x, \" y"]})", "-Infinity"));
}

TEST(InstancesTest, ReadsACsvFileHoweverItWasSaved) {
  for (const std::string_view file :
       {"a,b\n1,\"x\ny\"\n2.5,z\n", "\xEF\xBB\xBF\"a\",b\r\n1,\"x\r\ny\"\r\n2.5,z",
        "a,b\r1,\"x\ry\"\r2.5,\"z\"\r", "a,b,\n1,\"x\ny\",\n2.5,z,\n",
        "\na, b\n 1, \"x\ny\"\n\n2.5, z\n,\n"}) {
    SCOPED_TRACE(file);
    EXPECT_THAT(SentFor(file, InputFormat::kCsv, {.type = "object"}),
                ElementsAre(R"({"a":1.0,"b":"x\ny"})", R"({"a":2.5,"b":"z"})"));
  }
}

TEST(InstancesTest, TakesQuotedCellsForTextAndOthersForFloats) {
  EXPECT_THAT(
      SentFor("a,b,c,d,e,f\n\"1\",.5,,\"a\"\"b\",12345678901234567890,nan", InputFormat::kCsv),
      ElementsAre(R"(["1",0.5,null,"a\"b",12345678901234567890,NaN])"));
}

TEST(InstancesTest, ABadRowCostsNoOther) {
  EXPECT_THAT(SentFor("1\n{\"a\": \n2 3\n\xFF\n4", InputFormat::kJsonLines),
              ElementsAre("1", HasSubstr("2: It is not JSON"), HasSubstr("3: It is not JSON"),
                          HasSubstr("4: It is not in UTF-8"), "4"));
  EXPECT_THAT(SentFor("a,b\n1,\"open\n2,3\n4,\"x\"\n5\n6,\"open\n7,8", InputFormat::kCsv),
              ElementsAre("2: It opens a quote that is not closed.", "[2.0,3.0]", R"([4.0,"x"])",
                          "5: It has 1 cell, and the header has 2.",
                          "6: It opens a quote that is not closed.", "[7.0,8.0]"));
}

TEST(InstancesTest, NamesWhatIsWrongWithAWholeFile) {
  EXPECT_THAT(SentFor("Sales,\na,b\n", InputFormat::kCsv), ElementsAre(HasSubstr("header has 1")));
  EXPECT_THAT(SentFor("a;b\n1,5;2\n", InputFormat::kCsv), ElementsAre(HasSubstr("with commas")));
  EXPECT_THAT(SentFor(std::string_view("\xFF\xFE{\0}\0", 6), InputFormat::kJsonLines),
              ElementsAre(HasSubstr("UTF-16")));
}

TEST(InstancesTest, SelectsFields) {
  const std::string_view line = R"({"id": "k", "a": 1, "b": {"c": [2, 3]}})";
  const auto sent = [&](const InstanceShape& shape) {
    return SentFor(line, InputFormat::kJsonLines, shape);
  };
  EXPECT_THAT(sent({.type = "array", .included_fields = {"b", "a"}}),
              ElementsAre(R"([{"c":[2,3]},1])"));
  EXPECT_THAT(sent({.key_field = "id", .excluded_fields = {"b"}}), ElementsAre(R"({"a":1})"));
  EXPECT_THAT(sent({.included_fields = {"a"}, .wraps_in_data = true}),
              ElementsAre(R"({"data":{"a":1}})"));
  EXPECT_THAT(sent({.key_field = "x"}), ElementsAre(HasSubstr(R"(no field "x")")));
}

TEST(JsonTextTest, QuotesOnlyTheNonFiniteNumbers) {
  EXPECT_EQ(QuoteNonFinite(R"([NaN,"NaN \" NaN",-Infinity])"),
            R"(["NaN","NaN \" NaN","-Infinity"])");
}

}  // namespace
}  // namespace shunter::serving
