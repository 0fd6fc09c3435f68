#include "api/pipeline/expression.h"

#include <random>

#include "base/testing.h"

namespace shunter::pipeline {
namespace {

// "true", "false" or the error. P stands for inputs.parameter_values.
std::string Verdict(const std::string& condition) {
  static const Json kInputs = Json::parse(R"({
    "parameterValues": {"coin": "heads", "n": 7, "rate": 0.5, "flag": true, "digits": "12",
                        "list": [1, "b"], "path": "C:\\data"},
    "artifacts": {"model": {"artifacts": [{"uri": "gs://b/m", "metadata": {"accuracy": 0.93}}]}}})");
  const StatusOr<Expression> parsed =
      Expression::Parse(ReplaceAll(condition, "P[", "inputs.parameter_values["));
  if (!parsed.ok()) return MessageOf(parsed.status());
  const StatusOr<bool> holds = parsed->Holds(kInputs);
  return holds.ok() ? Format("{}", *holds) : MessageOf(holds.status());
}

TEST(PipelineExpression, EvaluatesConditions) {
  for (const char* condition : {
           "P['coin'] == 'heads'",
           "!(P['coin'] == 'tails') && !(int(P['n']) > 7)",
           "int(P['digits']) >= int(P['n'])",
           "double(P['n']) > 6.5 && P['rate'] < 1 && P['rate'] > 1e-05 && P['n'] > -3",
           "P['flag'] == true",
           "P['n'] == 7.0 && P['n'] != '7'",
           "P['absent'] != 'x' && !has(P['absent'])",
           R"(P['path'] == 'C:\data' && 'it\'s' == "it's")",
           "1 + 2 * 3 - 8 / 2 % 3 == 6",
           "'b' in P['list'] && size(P['list']) == 2 && P['coin'] in ['heads', 'x']",
           "P['coin'].startsWith('he') && (P['flag'] ? 1 : 2) == 1",
           "1 / 0 == 1 || true",
           "inputs.parameters['n'].int_value == 7 && inputs.parameters['coin'].string_value < 'z'",
           "inputs.artifacts['model'][0].properties['accuracy']*100 > 90",
           "inputs.artifacts['model'].artifacts[0].metadata['accuracy'] <= 0.93",
       }) {
    EXPECT_EQ(Verdict(condition), "true") << condition;
    EXPECT_EQ(Verdict(Format("!({})", condition)), "false") << condition;
  }
}

TEST(PipelineExpression, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1 = 1", "Expected an operator or the end at character 3, but found \"= 1\"."},
      {"(1 == 1", "Expected \")\" at the end."},
      {"'a' == 'b", "The string at character 8 has no closing quote."},
      {"len('a') == 1", "There is no function \"len\"."},
      {"int(1, 2) == 1", "int takes 1 operand, but has 2."},
      {"int(P['coin']) == 1", "The argument of int() must be an integer, but is \"heads\"."},
      {"P['coin'] < 3", "Cannot apply < to \"heads\" and 3."},
      {"P['n']", "Expected true or false, but got 7."},
      {"P['list'][-1] == 1", "There is no -1 in"},
      {"9223372036854775807 + 1 > 0", "does not fit 64 bits"},
      {std::string(60'000, '('), "nested more than 64 deep"},
      {std::string(60'000, '!') + "true", "nested more than 64 deep"},
      {Join(Strings(20'000, "1"), "+"), "nested more than 64 deep"},
      {std::string(70'000, ' '), "longer than 65536 bytes"},
  };
  for (const auto& [condition, error] : cases) EXPECT_THAT(Verdict(condition), HasSubstr(error));
}

TEST(PipelineExpression, TakesALongChainOfBranches) {
  EXPECT_EQ(Verdict(Join(Strings(500, "!(P['n'] == 0)"), " && ")), "true");
}

TEST(PipelineExpression, SelectsFromAValueOrItsText) {
  const Expression field = Must(Expression::Parse(R"(parseJson(string_value)["a"])"));
  EXPECT_EQ(DumpJson(Must(field.Select({{"a", 3}}))), "3");
  EXPECT_EQ(Must(field.Select(R"({"a": ["x"]})")), Json::array({"x"}));
  EXPECT_THAT(Outcome(field.Select({{"b", 3}})), HasSubstr("There is no \"a\" in"));
  EXPECT_EQ(field.UnknownVariable(Expression::Use::kSelector), std::nullopt);
  EXPECT_EQ(field.UnknownVariable(Expression::Use::kCondition), "string_value");
}

// A condition with no more brackets than it needs, and its value. Level 0 is ||, and 1 is &&.
std::pair<std::string, bool> RandomCondition(std::mt19937& random, int level, int depth) {
  if (level < 2) {
    auto [text, value] = RandomCondition(random, level + 1, depth);
    for (auto more = random() % 3; more > 0; --more) {
      const auto [next_text, next] = RandomCondition(random, level + 1, depth);
      text += (level == 0 ? " || " : " && ") + next_text;
      value = level == 0 ? value || next : value && next;
    }
    return {text, value};
  }
  if (depth > 0 && random() % 3 == 0) {
    const auto [text, value] = RandomCondition(random, 0, depth - 1);
    return {Format("!({})", text), !value};
  }
  const auto small = [&] { return static_cast<int>(random() % 9) - 4; };
  const int a = small();
  const int b = small();
  const int c = small();
  return {Format("{} - {} * {} - 1 <= P['n'] - 7", a, b, c), a - b * c - 1 <= 0};
}

TEST(PipelineExpression, AgreesWithTheCompilerOnRandomConditions) {
  std::mt19937 random(22);
  for (int i = 0; i < 200; ++i) {
    const auto [text, value] = RandomCondition(random, 0, 2);
    ASSERT_EQ(Verdict(text), Format("{}", value)) << text;
  }
}

}  // namespace
}  // namespace shunter::pipeline
