#include "api/spec/job_file.h"

#include "api/resource/fields.h"
#include "api/spec/config.h"
#include "base/testing.h"

namespace shunter::spec {
namespace {

constexpr std::string_view kPlain = R"(workerPoolSpecs:
- machineSpec: {machineType: n1-standard-4}
  replicaCount: 1
  containerSpec:
    imageUri: host
    command: [echo, "😀"]
    env: [{name: RATE, value: "1e-3"}]
)";

JobDraft Read(std::string_view text, const Strings& assignments = {},
              std::string_view config = "") {
  JobDraft draft = ReadJobFile(text, assignments);
  Complete(draft, "job", MachineTable(Must(ParseConfig(config, "config"))));
  return draft;
}

// Errors and warnings, as they are shown.
Strings Complaints(const JobDraft& draft) {
  Strings lines;
  for (const Diagnostic& diagnostic : draft.diagnostics) {
    if (diagnostic.severity != Severity::kNotice) lines.push_back(Describe(diagnostic, "f"));
  }
  return lines;
}

std::string Utf16(std::u16string_view text) {
  return {reinterpret_cast<const char*>(text.data()), 2 * text.size()};
}

TEST(JobFileTest, EveryWayOfWritingAJobGivesTheSameJob) {
  const std::string pool =
      R"({"machineSpec": {"machineType": "n1-standard-4"}, "replicaCount": "1", "containerSpec": {"imageUri": "host",)"
      R"( "command": ["echo", "\ud83d\ude00"], "env": [{"name": "RATE", "value": "1e-3"}]}})";
  const Strings variants = {
      "\xEF\xBB\xBF" + ReplaceAll(kPlain, "\n", "\r\n"),
      ReplaceAll(kPlain, "\n", "\r"),
      Format("# comment\n---\n{}...\n", kPlain),
      ReplaceAll(kPlain, "replicaCount: 1", "replica_count: 1.0"),
      ReplaceAll(kPlain, "- machineSpec", "  machineSpec"),
      ReplaceAll(kPlain, R"([{name: RATE, value: "1e-3"}])", "{RATE: 1e-3}"),
      ReplaceAll(kPlain, R"([{name: RATE, value: "1e-3"}])", "{name: RATE, value: 1e-3}"),
      ReplaceAll(kPlain, "    imageUri: host\n", ""),
      "x-base: &base {replicaCount: 1, machineSpec: {machineType: e2-standard-4}}\n" +
          ReplaceAll(kPlain, "replicaCount: 1", "<<: *base"),
      Format("displayName: job\n{}", kPlain),
      Format("{{\n\t\"workerPoolSpecs\":[\n\t\t{}\n\t]\n}}", pool),
      Format("[{}]", pool),
      Format(R"({{"display_name": "job", "job_spec": {{"worker_pool_specs": {}}}}})", pool),
      Format(
          R"({{"name": "x", "state": "JOB_STATE_FAILED", "createTime": "2026-01-01T00:00:00Z", "jobSpec": {{"workerPoolSpecs": [{}]}}}})",
          pool),
      Format(R"({{"parent": "p", "customJob": {{"jobSpec": {{"workerPoolSpecs": [{}]}}}}}})", pool),
      Utf16(u"\uFEFFworkerPoolSpecs:\r\n  machineSpec: {machineType: n1-standard-4}\r\n"
            u"  containerSpec: {command: [echo, 😀], env: {RATE: 1e-3}}\r\n"),
  };
  const std::string expected = Read(kPlain).job.ToJson();
  ASSERT_THAT(expected, HasSubstr(R"("env":[{"name":"RATE","value":"1e-3"}])"));
  for (const std::string& variant : variants) {
    const JobDraft draft = Read(variant);
    EXPECT_THAT(Complaints(draft), IsEmpty()) << variant;
    EXPECT_EQ(draft.job.ToJson(), expected) << variant;
  }
}

TEST(JobFileTest, OneMistakeGetsOneMessageWithItsLineAndFix) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"replicaCount", "replicaCont",
       R"(f:3: error: unknown field "replicaCont" in workerPoolSpecs[0]. Did you mean "replicaCount"?)"},
      {"workerPoolSpecs", "workerPoolSpec",
       R"(f:1: error: unknown field "workerPoolSpec". Did you mean "workerPoolSpecs"?)"},
      {"machineSpec: {machineType: n1-standard-4}", "machineType: n1-standard-4",
       "It belongs under machineSpec."},
      {"    env:", "  env:",
       "f:7: error: unknown field \"env\" in workerPoolSpecs[0]. It belongs under containerSpec."},
      {"  replicaCount: 1", "  replicaCount: 1\n  scheduling: {}", "It belongs at the top level."},
      {"replicaCount: 1", "replicaCount: 3",
       "f:3: error: workerPoolSpecs[0].replicaCount is 3, but the first pool is the primary and "
       "has exactly 1 replica. Put the other 2 in a second pool."},
      {"replicaCount: 1", "replicaCount: $COUNT", "looks like a placeholder"},
      {"replicaCount: 1", "replicaCount: 1.5", "must be a whole number, but is \"1.5\""},
      {"replicaCount: 1", "replicaCount: 1\n  replica_count: 1",
       "f:4: error: workerPoolSpecs[0].replicaCount conflicts with replicaCount on line 3"},
      {"n1-standard-4", "n1-standrad-4",
       "f:2: warning: workerPoolSpecs[0].machineSpec.machineType \"n1-standrad-4\" is not a "
       "machine type that shunter knows, so Vertex may refuse it. Did you mean \"n1-standard-4\"?"},
      {"n1-standard-4", "e2-standard-16, acceleratorType: NVIDIA_TESLA_T4, acceleratorCount: 1",
       "A valid pair is machineType n1-standard-16 with 1 NVIDIA_TESLA_T4."},
      {"n1-standard-4", "n1-standard-16, acceleratorType: NVIDIA_TESLA_V100, acceleratorCount: 1",
       "n1-standard-16 takes 2, 4 or 8 of NVIDIA_TESLA_V100"},
      {"n1-standard-4", "n1-standard-4, acceleratorType: NVIDIA_T4, acceleratorCount: 1",
       "cannot be \"NVIDIA_T4\". Did you mean"},
      {"n1-standard-4", "n1-standard-4, acceleratorCount: 1", "Give both or neither."},
      {"n1-standard-4", "a2-highgpu-4g", "must have its accelerator: NVIDIA_TESLA_A100 (4)"},
      {"n1-standard-4", "cloud-tpu, acceleratorType: TPU_V2, acceleratorCount: 4",
       "takes 8, 32, 64 ... 2048 of TPU_V2"},
      {"n1-standard-4", "ct5lp-hightpu-8t, tpuTopology: 2x2", "must be 2x4 for ct5lp-hightpu-8t"},
      {R"("1e-3")", "''",
       "f:7: error: workerPoolSpecs[0].containerSpec.env[0].value is empty, and Vertex refuses "
       "that. Give \"RATE\" a value"},
      {"RATE", "1-RATE", "Use letters, digits"},
      {R"("😀")", R"("a\0b")", "holds a NUL character"},
      {R"("😀")", "{--rate: 1}",
       "command[1] must be one value, but is a map. If it is text, put it in quotes."},
      {R"([echo, "😀"])", "python train.py", "no shell will split it"},
      {"  containerSpec:", "  diskSpec: {bootDiskSizeGb: 50}\n  containerSpec:",
       "from 100 to 64000"},
      {"workerPoolSpecs:", "scheduling: {timeout: 2h}\nworkerPoolSpecs:", "such as \"7200s\""},
      {"workerPoolSpecs:", "baseOutputDirectory: gs://b\nworkerPoolSpecs:",
       "must be a map with fields such as outputUriPrefix"},
      {"workerPoolSpecs:", "baseOutputDirectory: {outputUriPrefix: /tmp/x}\nworkerPoolSpecs:",
       "write gs://BUCKET/PATH"},
      {"workerPoolSpecs:", "labels: {Team: a}\nworkerPoolSpecs:", "Use only lower-case letters"},
      {"workerPoolSpecs:", Format("displayName: {}\nworkerPoolSpecs:", std::string(129, 'x')),
       "has 129 characters; the limit is 128"},
      {"\"}]\n", "\"}]\n- {}\n- {}\n- {}\n- {}\n",
       "f:11: error: workerPoolSpecs[4] is one pool too many"},
      {"\"}]\n", "\"}]\n- {replicaCount: 1, machineSpec: {machineType: n1-standard-4}}\n",
       "A pool needs it, or a pythonPackageSpec"},
      {"imageUri: host", Format("imageUri: {}", kReducerImage), "belongs in workerPoolSpecs[2]"},
      {"  replicaCount", "\treplicaCount", "f:3: error: this line is indented with a tab"},
      {"  replicaCount", "\u00A0\u00A0replicaCount", "f:3: error: this line has no-break spaces"},
      {"replicaCount: ", "replicaCount:\u00A0", "f:3: error: this line has no-break spaces"},
      {"workerPoolSpecs:", "```yaml\nworkerPoolSpecs:",
       "f:1: error: this line is a Markdown fence"},
      {"imageUri: host", "imageUri: Host", "Did you mean \"host\"?"},
      {"😀", "\xE9", "f:6: error: this line is not UTF-8"},
      {"\"}]\n", "\"}]\n---\na: b\n", "a second document"},
  };
  for (const auto& [from, to, message] : cases) {
    EXPECT_THAT(Complaints(Read(ReplaceAll(kPlain, from, to))), ElementsAre(HasSubstr(message)))
        << to;
  }
}

TEST(JobFileTest, ReportsEveryMistakeInOnePassInOrder) {
  const std::string text = ReplaceAll(
      ReplaceAll(ReplaceAll(kPlain, "containerSpec", "containerSpek"), "Count: 1", "Count: 2"),
      R"("1e-3")", "''");
  EXPECT_THAT(Complaints(Read(text)),
              ElementsAre(HasSubstr("f:3:"), HasSubstr("f:4:"), HasSubstr("f:7:")));
}

TEST(JobFileTest, BrokenJsonIsExplainedAsJson) {
  EXPECT_THAT(Complaints(Read("{\n\t// why\n\t\"a\": 1,\n\t\"b\": 2\n}")),
              ElementsAre(HasSubstr("f:2: error: this line is a // comment")));
  EXPECT_THAT(Complaints(Read("{\n\t\"a\": \"1\"\n\t\"b\": 2\n}")),
              ElementsAre(HasSubstr("f:3: error: this is not valid YAML or JSON")));
}

TEST(JobFileTest, RefusesAliasBombsAndDeepNesting) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 20; ++i)
    bomb += Format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  EXPECT_THAT(Complaints(Read(bomb)), ElementsAre(HasSubstr("aliases expand to more than")));
  EXPECT_THAT(Complaints(Read(std::string(100, '[') + std::string(100, ']'))),
              ElementsAre(HasSubstr("nested more than 64")));
  EXPECT_THAT(Complaints(Read("a: &a [*a]")), ElementsAre(HasSubstr("inside its anchor")));
}

TEST(JobFileTest, SetReachesAnyFieldInAnyShapeOfFile) {
  const Strings assignments = {"worker_pool_specs[0].containerSpec.args=[--a, 'b c']",
                               "jobSpec.workerPoolSpecs.0.containerSpec.command[2]=x=y",
                               "labels.team=vision", "scheduling.timeout=5s"};
  for (const std::string& text :
       Strings{std::string(kPlain),
               "jobSpec:\n  " +
                   ReplaceAll(ReplaceAll(kPlain, "- machine", "  machine"), "\n", "\n  ")}) {
    const JobDraft draft = Read(text, assignments);
    ASSERT_THAT(Complaints(draft), IsEmpty());
    EXPECT_THAT(CommandOf(draft.job.common.job_spec().worker_pool_specs(0)),
                ElementsAre("echo", "😀", "x=y", "--a", "b c"));
    EXPECT_EQ(draft.job.common.labels().at("team"), "vision");
    EXPECT_EQ(draft.job.common.job_spec().scheduling().timeout().seconds(), 5);
  }
  EXPECT_THAT(Complaints(Read(kPlain, {"workerPoolSpecs[3].replicaCount=1"})),
              ElementsAre(HasSubstr("index must be from 0 to 1")));
}

TEST(ConfigTest, AddsMachinesAndNamesItsOwnMistakes) {
  const std::string text = ReplaceAll(kPlain, "n1-standard-4",
                                      "z9-big, acceleratorType: NVIDIA_L4, acceleratorCount: 3");
  EXPECT_THAT(
      Complaints(Read(
          text, {}, "machines: [{name: z9-big, accelerators: [{type: NVIDIA_L4, counts: [3]}]}]")),
      IsEmpty());
  EXPECT_THAT(
      Outcome(ParseConfig("strict: true\nmaxReplica: 2\nimages: [{match: x, use: venv}]", "c")),
      testing::AllOf(HasSubstr("c:2: error: unknown field"),
                     HasSubstr("c:3: error: images[0].use must be host")));
}

}  // namespace
}  // namespace shunter::spec
