#include "api/pipeline/inputs.h"

#include "api/pipeline/resources.h"
#include "api/resource/fields.h"
#include "base/testing.h"

namespace shunter::pipeline {
namespace {

std::string JsonOrError(const StatusOr<Json>& result) {
  return result.ok() ? DumpJson(*result) : MessageOf(result.status());
}

Component ComponentWithInputs() {
  return {
      .inputs = {.parameters =
                     {
                         {"epochs", {.type = ValueType::kInteger}},
                         {"mode",
                          {.type = ValueType::kString, .optional = true, .literals = {"a", "b"}}},
                         {"name",
                          {.type = ValueType::kString, .default_value = "{{$.pipeline_job_name}}"}},
                         {"rate", {.type = ValueType::kDouble, .default_value = 1}},
                     }},
      .body = Container()};
}

TEST(PipelineInputs, ARunGetsDefaultsAndTypes) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"parameterValues": {"epochs": 3.0, "mode": null}})",
       R"({"epochs":3,"name":"run","rate":1.0})"},
      {R"({"parameters": {"epochs": {"intValue": "4"}}})",
       R"({"epochs":4,"name":"run","rate":1.0})"},
      {"{}", R"(The pipeline needs a value for its parameter "epochs", which is an integer.)"},
      {R"({"parameterValues": {"epochs": 3.5}})",
       R"(The parameter "epochs" must be an integer, but is 3.5.)"},
      {R"({"parameterValues": {"epoch": 3}})",
       R"(The pipeline has no parameter "epoch". Did you mean "epochs"?)"},
      {R"({"parameterValues": {"epochs": 3, "mode": "c"}})",
       R"(The parameter "mode" must be "a" or "b", but is "c".)"},
      {R"({"parameterValues": {"epochs": 3}, "inputArtifacts": {"x": {"artifactId": "1"}}})",
       R"(The pipeline has no input artifact "x". There are none.)"},
  };
  for (const auto& [given, want] : cases) {
    RuntimeConfig config;
    Must(resource::FromJson(given, config, resource::UnknownFields::kIgnore));
    EXPECT_EQ(
        JsonOrError(ResolveRunInputs({.root = ComponentWithInputs()}, config, {.job_name = "run"})),
        want);
  }
}

TEST(PipelineInputs, ATaskGetsConstantsAndFieldsOfItems) {
  const Task task{.parameters = {
                      {"epochs",
                       {.kind = Source::Kind::kParentInput,
                        .selector = Must(Expression::Parse("parseJson(string_value)['n']"))}},
                      {"name", {.constant = "{{$.inputs.parameters['pipelinechannel--x']}} {{$}}"}},
                      {"pipelinechannel--x", {.kind = Source::Kind::kTaskOutput}},
                      {"rate", {.kind = Source::Kind::kTaskOutput}},
                  }};
  const Json found = {{"epochs", {{"n", 2}}}, {"pipelinechannel--x", 5}};
  EXPECT_EQ(JsonOrError(BindInputs(task, ComponentWithInputs(), found, {})),
            R"({"epochs":2,"name":"5 {{$}}","pipelinechannel--x":5,"rate":1.0})");
  EXPECT_EQ(JsonOrError(BindInputs(task, ComponentWithInputs(), Json::object(), {})),
            R"(The input "epochs" has no value and no default.)");
}

TEST(PipelineInputs, ALoopTakesAListOrItsText) {
  const Iterator iterator{.input = "items"};
  EXPECT_EQ(JsonOrError(LoopItems(iterator, {{"items", {1, 2}}})), "[1,2]");
  EXPECT_EQ(JsonOrError(LoopItems(iterator, {{"items", "[1, 2]"}})), "[1,2]");
  EXPECT_EQ(JsonOrError(LoopItems(iterator, {{"items", 3}})),
            R"(The loop's input "items" must be a list, but is 3.)");
}

TEST(PipelineInputs, TextIsReadByItsType) {
  EXPECT_EQ(JsonOrError(ParseValue(" 007", ValueType::kString)), R"(" 007")");
  EXPECT_EQ(JsonOrError(ParseValue("007\n", ValueType::kInteger)), "7");
  EXPECT_EQ(JsonOrError(ParseValue("3", ValueType::kDouble)), "3.0");
  EXPECT_EQ(JsonOrError(ParseValue("True", ValueType::kBoolean)), "true");
  EXPECT_EQ(JsonOrError(ParseValue("nan", ValueType::kDouble)),
            R"(must be a number, but is "nan".)");
  EXPECT_EQ(JsonOrError(ParseValue("{}", ValueType::kList)), "must be a list, but is a map.");
}

TEST(PipelineInputs, QuantitiesAreReadAsKubernetesWritesThem) {
  EXPECT_EQ(Must(ParseCpus("500m")), 0.5);
  EXPECT_EQ(Must(ParseMemory("16G")), 16e9);
  EXPECT_EQ(Must(ParseMemory("512Mi")), 512 << 20);
  EXPECT_EQ(Must(ParseAcceleratorCount("2")), 2);
  for (const char* text : {"", "i", "5i", "5m", "-1G", "16 GB", "inf"})
    EXPECT_FALSE(ParseMemory(text).ok()) << text;
}

}  // namespace
}  // namespace shunter::pipeline
