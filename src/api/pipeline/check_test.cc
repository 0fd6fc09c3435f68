#include "api/pipeline/check.h"

#include <random>

#include "api/pipeline/pipeline_file.h"
#include "base/testing.h"

namespace shunter::pipeline {
namespace {

constexpr std::string_view kSoundPipeline = R"(# PIPELINE DEFINITION
components:
  comp-make:
    executorLabel: exec-make
    inputDefinitions:
      parameters:
        count: {parameterType: NUMBER_INTEGER}
    outputDefinitions:
      artifacts:
        data: {artifactType: {schemaTitle: system.Dataset}}
      parameters:
        Output: {parameterType: STRING}
  comp-use:
    executorLabel: exec-use
    inputDefinitions:
      artifacts:
        rows: {artifactType: {schemaTitle: 'system.Dataset'}}
      parameters:
        text: {parameterType: 'STRING'}
deploymentSpec:
  executors:
    exec-make:
      container:
        args: ["{{$.inputs.parameters['count']}}", 1e-05]
        image: alpine
        resources: {resourceCpuLimit: 500m, memoryLimit: 1.5}
    exec-use:
      container: {image: busybox}
pipelineInfo: {name: sound}
root:
  dag:
    tasks:
      make:
        componentRef: {name: comp-make}
        inputs:
          parameters:
            count: {runtimeValue: {constant: 3.0}}
      use:
        componentRef: {name: comp-use}
        inputs:
          artifacts:
            rows: {taskOutputArtifact: {producerTask: make, outputArtifactKey: data}}
          parameters:
            text: {taskOutputParameter: {outputParameterKey: Output, producerTask: 'make'}}
        retryPolicy: {maxRetryCount: 2, backoffDuration: 1.5s}
        triggerPolicy: {condition: "inputs.parameter_values['text'] == 'x'"}
schemaVersion: 2.1.0
)";

std::string Findings(std::string_view text) {
  const PipelineFile file = Must(ReadPipelineFile(text));
  Strings lines;
  for (const spec::Diagnostic& found : file.diagnostics)
    lines.push_back(spec::Describe(found, "p"));
  return Join(lines, "\n");
}

TEST(PipelineCheck, ReadsASoundPipeline) {
  ASSERT_EQ(Findings(kSoundPipeline), "");
  const Json spec = Must(ReadPipelineFile(kSoundPipeline)).job["pipelineSpec"];
  const Pipeline pipeline = Must(ReadPipeline(ToStruct(spec)));
  const Dag& dag = *pipeline.root.AsDag();
  EXPECT_THAT(dag.order, ElementsAre("make", "use"));
  EXPECT_THAT(dag.tasks.at("use").upstream, ElementsAre("make"));
  EXPECT_EQ(dag.tasks.at("use").retry.backoff_seconds, 1.5);
  const Container& container = *pipeline.ComponentOf(dag.tasks.at("make")).AsContainer();
  EXPECT_EQ(container.args[1], "1e-05");
  EXPECT_EQ(container.resources.memory_limit, "1.5G");
  EXPECT_EQ(Findings(DumpJson({{"pipelineSpec", spec}, {"runtimeConfig", Json::object()}})), "");
}

TEST(PipelineCheck, NamesEachMistakeWithItsLine) {
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"retryPolicy", "retryPolcy", 45, R"(is an unknown field. Did you mean "retryPolicy"?)"},
      {"name: sound", "name: Sound", 29, "Use up to 128 lower-case letters"},
      {"{name: comp-use}", "{name: comp-us}", 39, R"(not a component. Did you mean "comp-use"?)"},
      {"Label: exec-use", "Label: exec", 14, "is not in deploymentSpec.executors"},
      {"producerTask: make", "producerTask: mak", 42, "not a task of this DAG"},
      {"Key: Output", "Key: output", 44, "not an output parameter of make"},
      {"'STRING'", "LIST", 44, "must be a list, but gets a string"},
      {"'STRING'", "TEXT", 19, R"(cannot be "TEXT")"},
      {"'system.Dataset'", "system.Model", 42, R"(must be a "system.Model", but gets)"},
      {"constant: 3.0", "constant: 3.5", 37, "must be an integer, but is 3.5"},
      {"count: {runtime", "cont: {runtime", 36, R"(lacks "count", which comp-make needs)"},
      {"{runtimeValue: {constant: 3.0}}", "{componentInputParameter: n}", 37,
       "not an input parameter of this DAG"},
      {"{name: comp-make}", "{name: comp-make}\n        dependentTasks: [use]", 33,
       "waits for itself: make -> use -> make."},
      {"== 'x'", "= 'x'", 46, "is not a valid expression"},
      {"== 'x'", "== x", 46, R"(has the unknown name "x")"},
      {"['text']", "['test']", 46, "not an input parameter of its task"},
      {"['count']", "['cont']", 24, R"(does not declare. Did you mean "count"?)"},
      {"inputs.parameters['count']", "pipeline_jobname", 24,
       R"(Did you mean "pipeline_job_name"?)"},
      {"inputs.parameters['count']", "workspace_path", 24, "Vertex AI has no workspaces"},
      {"1e-05", "5", 24, "must be text, but is 5. Put it in quotes."},
      {"500m", "half", 26, "which is no number of CPUs"},
      {"1.5s", "90", 45, "must be a number of seconds"},
      {"container: {image: busybox}", "resolver: {}", 28, "is not supported by shunter"},
      {"image: alpine", "image: alpine\n        image: b", 26, "is given twice"},
      {"2.1.0\n", "2.1.0\n---\nplatforms:\n  kubernetes: {}\n", 49, "has a platform spec"},
  };
  for (const auto& [from, to, line, error] : cases) {
    const Strings lines = Split(Findings(ReplaceAll(kSoundPipeline, from, to)), '\n');
    EXPECT_THAT(lines, testing::Contains(testing::AllOf(
                           testing::StartsWith(Format("p:{}: error: ", line)), HasSubstr(error))));
  }
}

TEST(PipelineCheck, TakesWhatOlderCompilersWrite) {
  const auto with_default = [](std::string_view value) {
    return Findings(ReplaceAll(kSoundPipeline, "NUMBER_INTEGER",
                               Format("NUMBER_INTEGER, defaultValue: '{}'", value)));
  };
  EXPECT_EQ(with_default("1000"), "");
  EXPECT_THAT(with_default("many"), HasSubstr("defaultValue must be an integer"));
  EXPECT_EQ(Findings(Must(ReadFile("tests/data/fuzz/pipeline_spec/loop"))), "");
}

TEST(PipelineCheck, LeavesJobFilesAlone) {
  EXPECT_FALSE(ReadPipelineFile("workerPoolSpecs: [{args: [pipelineSpec]}]"));
}

Json TaskRunning(const std::string& component) { return {{"componentRef", {{"name", component}}}}; }

// Its root has `tasks`, and its component "leaf" is a container.
Json SpecOf(const Json& tasks) {
  Json spec = Json::parse(R"({
    "pipelineInfo": {"name": "p"}, "schemaVersion": "2.1.0",
    "components": {"leaf": {"executorLabel": "e"}},
    "deploymentSpec": {"executors": {"e": {"container": {"image": "i"}}}}})");
  spec["root"]["dag"]["tasks"] = tasks;
  return spec;
}

TEST(PipelineCheck, RefusesWhatIsPastALimit) {
  const auto nested = [](int depth, int width, const std::string& last) {
    Json spec = SpecOf({{"t", TaskRunning("c1")}});
    for (int i = 1; i < depth; ++i) {
      for (int k = 0; k < width; ++k) {
        spec["components"][Format("c{}", i)]["dag"]["tasks"][Format("t{}", k)] =
            TaskRunning(i + 1 < depth ? Format("c{}", i + 1) : last);
      }
    }
    return Outcome(ReadPipeline(ToStruct(spec)));
  };
  EXPECT_EQ(nested(64, 1, "leaf"), "OK");
  EXPECT_THAT(nested(65, 1, "leaf"), HasSubstr("more than 64 deep"));
  EXPECT_THAT(nested(500, 1, "leaf"), HasSubstr("more than 64 deep"));
  EXPECT_EQ(nested(5, 10, "leaf"), "OK");
  EXPECT_THAT(nested(60, 3, "leaf"), HasSubstr("more than 10000 tasks"));
  EXPECT_THAT(nested(4, 1, "c1"), HasSubstr("Vertex AI has no recursion"));
}

TEST(PipelineCheck, OrdersRandomGraphsAndFindsTheirCycles) {
  std::mt19937 random(22);
  for (int round = 0; round < 30; ++round) {
    Strings names;
    for (int i = 0; i < 20; ++i) names.push_back(Format("t{}", i));
    std::ranges::shuffle(names, random);
    Json tasks;
    for (size_t i = 0; i < names.size(); ++i) {
      tasks[names[i]] = TaskRunning("leaf");
      if (i > 0)
        tasks[names[i]]["dependentTasks"] = Strings{names[random() % i], names[random() % i]};
    }
    const Pipeline pipeline = Must(ReadPipeline(ToStruct(SpecOf(tasks))));
    std::set<std::string> done;
    for (const std::string& name : pipeline.root.AsDag()->order) {
      ASSERT_TRUE(std::ranges::includes(done, pipeline.root.AsDag()->tasks.at(name).upstream));
      done.insert(name);
    }
    ASSERT_EQ(done.size(), names.size());
    // Every task depends on the first.
    tasks[names[0]]["dependentTasks"] = Strings{names[random() % names.size()]};
    ASSERT_THAT(Outcome(ReadPipeline(ToStruct(SpecOf(tasks)))), HasSubstr("waits for itself"));
  }
}

}  // namespace
}  // namespace shunter::pipeline
