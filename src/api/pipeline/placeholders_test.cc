#include "api/pipeline/placeholders.h"

#include <random>

#include "base/testing.h"

namespace shunter::pipeline {
namespace {

Json ExecutorInputWith(const Json& parameters) {
  Json input = Json::parse(R"({
    "inputs": {"artifacts": {"data": {"artifacts": [{"uri": "gs://b/d", "metadata": {"rows": 3}}]}}},
    "outputs": {"parameters": {"Output": {"outputFile": "/gcs/b/t/Output"}},
                "artifacts": {"model": {"artifacts": [{"uri": "gs://b/t/model"}]}},
                "outputFile": "/gcs/b/t/executor_output.json"}})");
  input["inputs"]["parameterValues"] = parameters;
  return input;
}

std::string Expanded(std::string_view text, const Json& parameters) {
  const StatusOr<std::string> result =
      ExpandText(text, ExecutorInputWith(parameters), {.job_name = "run-1", .task_name = "train"});
  return result.ok() ? *result : MessageOf(result.status());
}

TEST(PipelinePlaceholders, EachKindIsExpanded) {
  const Json parameters = {{"n", 3}, {"rate", 2.0}, {"text", "a \"b\""}, {"list", {true, "x"}}};
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"--n={{$.inputs.parameters['n']}} {{$.inputs.parameters[\"rate\"]}}", "--n=3 2.0"},
      {"{\"a\": {{$.inputs.parameters['list']}}}", R"({"a": [true,"x"]})"},
      {"{{$.inputs.parameters['text']}}", "a \"b\""},
      {"{{$.inputs.parameters['text'].json_escape[0]}}", R"(a \"b\")"},
      {"{{$.inputs.parameters['list'].json_escape[0]}}", R"([true,"x"])"},
      {"{{$.inputs.parameters['list'].json_escape[1]}}", R"([true,\"x\"])"},
      {"{{$.inputs.parameters['absent']}}|{{$.inputs.artifacts['absent'].uri}}", "null|"},
      {"{{$.inputs.artifacts['data'].uri}} {{$.inputs.artifacts['data'].path}}",
       "gs://b/d /gcs/b/d"},
      {"{{$.inputs.artifacts['data'].metadata}}", R"({"rows":3})"},
      {"{{$.inputs.artifacts['data'].metadata['rows']}}", "3"},
      {"{{$.inputs.artifacts['data'].metadata['x']}}",
       R"(The artifact "data" has no "x" in its metadata.)"},
      {"{{$.outputs.artifacts['model']}}", R"([{"uri":"gs://b/t/model"}])"},
      {"{{$.outputs.parameters['Output'].output_file}}", "/gcs/b/t/Output"},
      {"{{$.outputs.output_file}}", "/gcs/b/t/executor_output.json"},
      {"{{$.pipeline_job_name}}/{{$.pipeline_task_name}}/{{$.pipeline_network}}", "run-1/train/"},
      {"{{$.Values.x}} {{$x}} {{$ $(mktemp -d)", "{{$.Values.x}} {{$x}} {{$ $(mktemp -d)"},
  };
  for (const auto& [text, want] : cases) EXPECT_EQ(Expanded(text, parameters), want) << text;
}

TEST(PipelinePlaceholders, ConcatAndIfPresentNest) {
  const Strings arguments = {
      R"({"IfPresent": {"InputName": "n", "Then": ["-n", {"Concat": ["<", "{{$.inputs.parameters['n']}}", ">"]}]}})",
      R"({"IfPresent": {"InputName": "absent", "Then": "no"}})",
      R"({"Concat": [{"IfPresent": {"InputName": "data", "Then": "a", "Else": "b"}}, "c"]})",
      R"({"other": 1})", ""};
  EXPECT_THAT(Must(ExpandArguments(arguments, ExecutorInputWith({{"n", 0}}), {})),
              ElementsAre("-n", "<0>", "ac", R"({"other": 1})", ""));
}

TEST(PipelinePlaceholders, AWrappedComponentGetsItsExecutorInput) {
  const Json parameters = {
      {"text", "a \"b\"\n"},
      {"pools", {{"args", {"{{$.json_escape[1]}}", "{{$.inputs.parameters['text']}}"}}}}};
  const Json payload =
      Must(ParseJsonObject(Expanded(R"({"pool": {{$.inputs.parameters['pools']}}})", parameters)));
  EXPECT_EQ(Must(ParseJsonObject(payload["pool"]["args"][0].get<std::string>())),
            ExecutorInputWith(parameters));
  EXPECT_EQ(payload["pool"]["args"][1], parameters["text"]);
}

TEST(PipelinePlaceholders, ExpansionIsBounded) {
  const auto chain = [](int length, size_t width) {
    Json parameters = {{Format("p{}", length), ""}};
    for (int i = 0; i < length; ++i) {
      const std::string next = Format("{{{{$.inputs.parameters['p{}']}}}}", i + 1);
      parameters[Format("p{}", i)] = Join(Strings(width, next), "");
    }
    return parameters;
  };
  const std::string first = "{{$.inputs.parameters['p0']}}";
  EXPECT_EQ(Expanded(first, chain(7, 1)), "");
  EXPECT_THAT(Expanded(first, chain(8, 1)), HasSubstr("more than 8 deep"));
  Json wide = chain(4, 100);
  wide["p4"] = std::string(10'000, 'x');
  EXPECT_THAT(Expanded(first, wide), HasSubstr("more than 16 MiB"));
  EXPECT_EQ(Expanded(first, {{"p0", "<" + first + ">"}}), "<" + first + ">");
}

TEST(PipelinePlaceholders, AnyTextSurvivesEscaping) {
  constexpr std::string_view kAlphabet = "ab{}$.[]'\"\\\n\t ";
  std::mt19937 random(22);
  for (int i = 0; i < 500; ++i) {
    std::string text;
    for (auto length = random() % 20; length > 0; --length)
      text += kAlphabet[random() % kAlphabet.size()];
    if (Contains(text, "{{$}}")) continue;
    const std::string json =
        Expanded(R"({"t": "{{$.inputs.parameters['t'].json_escape[1]}}"})", {{"t", text}});
    ASSERT_EQ(Must(ParseJsonObject(json))["t"], text);
  }
}

}  // namespace
}  // namespace shunter::pipeline
