#include "api/spec/dna_spec.h"

#include "base/json.h"
#include "base/testing.h"

namespace shunter::spec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Json Space(const std::vector<Json>& elements = {}) {
  return {{"_type", "pyglove.generators.geno.Template"}, {"elements", elements}};
}

Json Choices(const std::string& location, const std::vector<Json>& candidates,
             const Json& more = Json::object()) {
  Json choices = {{"_type", "geno.Choices"}, {"location", location}, {"candidates", candidates}};
  choices.update(more);
  return choices;
}

Json Float(const std::string& location, double low, double high, const Json& scale = nullptr) {
  return {{"_type", "geno.Float"},
          {"location", location},
          {"min_value", low},
          {"max_value", high},
          {"scale", scale}};
}

std::string FirstOf(const std::string& json) {
  const search::Space space = Must(ReadDnaSpec(json));
  return NasParamsOf(ParametersOf(space, search::FirstPoint(space)));
}

TEST(DnaSpecTest, KeysFollowPicksAndBranches) {
  const Json inner = Space({Float("rate", 1, 2), Choices("[0]", {Space()})});
  EXPECT_EQ(FirstOf(DumpJson(Space({Choices("m", {inner, Space()}, {{"num_choices", 2}})}))),
            R"({"m[0]": "0/2", "m[0][=0/2].rate": 1.0, "m[0][=0/2][0]": "0/1", "m[1]": "1/2"})");
}

TEST(DnaSpecTest, LiteralsKeepPythonsSpellingAndNumbersHaveAnOrder) {
  const std::string json =
      DumpJson(Choices("", {Space(), Space(), Space()}, {{"literal_values", "*"}}));
  const auto read = [&](std::string_view literals) {
    return Must(ReadDnaSpec(ReplaceAll(json, "\"*\"", literals)))[0];
  };
  const search::Parameter numbers = read("[1000000000000000.0, -Infinity, 1e-05]");
  EXPECT_THAT(numbers.categories,
              ElementsAre("0/3 (1000000000000000.0)", "1/3 (-inf)", "2/3 (1e-05)"));
  EXPECT_THAT(numbers.ranks, ElementsAre(2, 0, 1));
  const search::Parameter others = read(R"([NaN, true, "a\"5\\"])");
  EXPECT_THAT(others.categories, ElementsAre("0/3 (nan)", "1/3 (True)", R"(2/3 (a"5\))"));
  EXPECT_TRUE(others.ranks.empty());
}

TEST(DnaSpecTest, LiteralsGoWhereAnArgumentCouldNotHoldThem) {
  const auto space_of = [](int count, const std::string& name) {
    std::vector<Json> elements;
    elements.reserve(count);
    for (int i = 0; i < count; ++i) {
      elements.push_back(Choices(Format("{}{}", name, i), {Space()},
                                 {{"literal_values", {std::string(120, 'x')}}}));
    }
    return DumpJson(Space(elements));
  };
  EXPECT_THAT(FirstOf(space_of(900, "a")), HasSubstr("0/1 (xxx"));
  EXPECT_THAT(FirstOf(space_of(1000, "a")), HasSubstr(R"("a999": "0/1"})"));
  EXPECT_THAT(MessageOf(ReadDnaSpec(space_of(1000, std::string(130, 'a'))).status()),
              HasSubstr("the limit is 130000"));
}

TEST(DnaSpecTest, EachFaultNamesItsDecision) {
  Json explosive = Space();
  for (int depth = 0; depth < 8; ++depth)
    explosive = Space({Choices("x", {explosive}, {{"num_choices", 100}, {"distinct", false}})});
  const std::vector<std::pair<Json, std::string>> cases = {
      {Choices("a", {}), R"("a" with 0 candidates)"},
      {Choices("a", {Space()}, {{"num_choices", 2}}), R"(num_choices "2"; it must be from 1 to 1)"},
      {Choices("a", {Space()}, {{"literal_values", {1, 2}}}), "1 candidates but 2 literal_values"},
      {Choices("a", {Json(3)}), R"(no _type at "a[=0/1]")"},
      {Float("f", 2, 1), R"("f", which needs a finite min_value)"},
      {Float("f", 0, 1, "log"), "must start above 0"},
      {Float("f", 0, 1, "cubic"), "Use linear, log or rlog"},
      {Space({Float("f", 0, 1), Float("f", 0, 1)}), R"(two decisions at "f")"},
      {explosive, "over 2000 decisions"},
  };
  for (const auto& [json, cause] : cases)
    EXPECT_THAT(MessageOf(ReadDnaSpec(DumpJson(Space({json}))).status()), HasSubstr(cause));
}

TEST(DnaSpecTest, NoDamageToTheTextCrashesIt) {
  const Json picks = Choices("m", {Space({Float("f", 1, 2, "log")}), Space(), Space()},
                             {{"num_choices", 2}, {"sorted", true}, {"literal_values", {1, 2, 3}}});
  const std::string whole = DumpJson(Space({picks}));
  search::Random random(1, 0);
  int read = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = whole.substr(0, round < std::ssize(whole) ? round : whole.size());
    if (!text.empty()) text[random.Below(text.size())] = "\"\\09-e[{,: "[random.Below(11)];
    const StatusOr<search::Space> space = ReadDnaSpec(text);
    if (!space.ok()) continue;
    ++read;
    const search::Point point = search::DrawPoint(*space, random);
    EXPECT_EQ(Must(PointOf(*space, ParseNasParams(NasParamsOf(ParametersOf(*space, point))))),
              point);
  }
  EXPECT_GT(read, 100);
}

}  // namespace
}  // namespace shunter::spec
