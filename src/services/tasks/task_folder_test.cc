#include "services/tasks/task_folder.h"

#include "base/testing.h"
#include "services/tasks/executor_input.h"

namespace shunter::tasks {
namespace {

class TaskFolderTest : public ::testing::Test {
 protected:
  TaskFolderTest() {
    component_.outputs.parameters["n"].type = pipeline::ValueType::kInteger;
    component_.outputs.artifacts["model"].metadata = {{"kept", true}};
    task_.outputs = PlannedOutputs(run_, task_);
  }

  StatusOr<Outputs> Read(const StringMap& files) const {
    const TemporaryFolder folder;
    for (const auto& [name, text] : files) Must(WriteFile(folder / name, text));
    return ReadFolder(folder.Path(), task_);
  }

  pipeline::Component component_;
  tasks::Run run_{.facts = {.job_resource_name = "projects/12/locations/us-east1/pipelineJobs/run",
                            .root = "gs://b/root/"}};
  Task task_{.component = &component_, .name = "train", .id = 7};
};

TEST_F(TaskFolderTest, TheJsonFileWinsOverAParametersOwn) {
  EXPECT_EQ(Must(Read({{"n", "1\n"}})).parameters["n"], 1);
  for (const char* json :
       {R"({"parameterValues": {"n": 2.0}})", R"({"parameter_values": {"n": 2}})",
        R"({"parameters": {"n": {"intValue": "2"}}})"})
    EXPECT_EQ(DumpJson(Must(Read({{"n", "1"}, {"executor_output.json", json}})).parameters["n"]),
              "2");
}

TEST_F(TaskFolderTest, AnArtifactKeepsWhatTheTaskLeavesOut) {
  const char* json =
      R"({"artifacts": {"model": {"artifacts": [{"uri": "", "metadata": {"loss": NaN, "NaN": "\"NaN"}}]}}})";
  const vertex::Artifact model =
      Must(Read({{"n", "1"}, {"executor_output.json", json}})).artifacts.at("model").at(0);
  EXPECT_EQ(model.uri(), "gs://b/root/12/run/train_7/model");
  EXPECT_EQ(pipeline::ToJson(model.metadata()),
            Json({{"kept", true}, {"loss", "NaN"}, {"NaN", "\"NaN"}}));
}

TEST_F(TaskFolderTest, SaysWhatIsWrongWithAnOutput) {
  const auto with_json = [](const std::string& json) {
    return StringMap{{"n", "1"}, {"executor_output.json", json}};
  };
  const std::vector<std::pair<StringMap, std::string>> cases = {
      {{}, "without a value for its output \"n\""},
      {{{"n", "1.5"}}, "The output \"n\" must be an integer"},
      {{{"n", "\xff"}}, "not text in UTF-8"},
      {{{"n", std::string(pipeline::kMaxOutputBytes + 1, '1')}}, "over the limit of 131072 bytes"},
      {with_json("{}" + std::string(pipeline::kMaxOutputBytes - 2, ' ')), "over the limit"},
      {with_json(R"({"parameterValues": {"n": "1"}})"), "must be an integer"},
      {with_json(R"({"parameterValues": {"n": "1)"), "executor_output.json cannot be read"},
      {with_json(R"({"artifacts": {"model": {"artifacts": [{}, {}]}}})"), "which is no list"},
      {with_json(R"({"artifacts": {"model": {"artifacts": [{"uri": 1}]}}})"), "`uri` is a string"},
  };
  for (const auto& [files, message] : cases) EXPECT_THAT(Outcome(Read(files)), HasSubstr(message));
}

TEST_F(TaskFolderTest, AListOfArtifactsMayGrowUpToTheLimit) {
  component_.outputs.artifacts["model"].is_list = true;
  const auto read = [&](size_t count) {
    Json json;
    json["artifacts"]["model"]["artifacts"] = std::vector<Json>(count, {{"uri", "gs://b/m"}});
    return Read({{"n", "1"}, {"executor_output.json", DumpJson(json)}});
  };
  EXPECT_EQ(Must(read(100)).artifacts.at("model").size(), 100);
  EXPECT_THAT(Outcome(read(101)), HasSubstr("over 100 output artifacts"));
}

TEST_F(TaskFolderTest, AnOutputsFileStaysInTheFolder) {
  Must(ExecutorInputOf(run_, task_));
  component_.outputs.parameters["../n"];
  EXPECT_THAT(Outcome(ExecutorInputOf(run_, task_)), HasSubstr("Rename it."));
}

}  // namespace
}  // namespace shunter::tasks
