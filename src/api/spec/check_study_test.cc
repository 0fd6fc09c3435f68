#include "api/spec/check_study.h"

#include "api/resource/fields.h"
#include "api/spec/config.h"
#include "api/spec/job_file.h"
#include "api/spec/range_syntax.h"
#include "base/testing.h"

namespace shunter::spec {
namespace {

constexpr std::string_view kTuning = R"(maxTrialCount: 4
parallelTrialCount: 2
studySpec:
  metrics: [{metricId: loss, goal: MINIMIZE}]
  parameters:
  - {parameterId: lr, scaleType: UNIT_LOG_SCALE, doubleValueSpec: {minValue: 1e-5, maxValue: 1}}
  - {parameterId: batch, discreteValueSpec: {values: [16, 32, 64]}}
  - parameterId: solver
    categoricalValueSpec: {values: [adam, sgd]}
    conditionalParameterSpecs:
    - parentCategoricalValues: {values: [adam]}
      parameterSpec: {parameterId: warm, integerValueSpec: {minValue: 0, maxValue: 9}}
    - parentCategoricalValues: {values: [sgd]}
      parameterSpec: {parameterId: warm, integerValueSpec: {minValue: 20, maxValue: 30}}
trialJobSpec:
  workerPoolSpecs:
  - machineSpec: {machineType: n1-standard-4}
    replicaCount: 1
    containerSpec: {imageUri: host, command: [echo]}
)";

JobDraft ReadTuning(std::string_view text, const Strings& assignments = {}) {
  JobDraft draft = ReadJobFile(text, assignments);
  Complete(draft, "job", MachineTable(Must(ParseConfig("", "config"))));
  std::erase_if(draft.diagnostics,
                [](const auto& one) { return one.severity == Severity::kNotice; });
  return draft;
}

TEST(CheckStudyTest, EachMistakeGetsOneMessageAtItsLine) {
  EXPECT_THAT(ReadTuning(kTuning).diagnostics, IsEmpty());
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"minValue: 1e-5", "minValue: 0", 6, "log scale of \"lr\" needs values above 0"},
      {"minValue: 1e-5, ", "", 6, "needs values above 0"},
      {"maxValue: 1}", "maxValue: 1e-6}", 6, "above the maxValue of \"lr\", 1e-06"},
      {"maxValue: 1}", "maxValue: inf}", 6, "must be a number from"},
      {"maxValue: 1}", "maxValue: one}", 6, "must be a number"},
      {"maxValue: 1}", "maxValue: 1, defaultValue: 2}", 6, "must be from 1e-05 to 1"},
      {"16, 32, 64", "16, 64, 32", 7, "Sort the values of \"batch\""},
      {"16, 32, 64", "16, 16, 64", 7, "repeats 16"},
      {"16, 32, 64", "16, x, 8", 7, "must be a number"},
      {"16, 32, 64", "", 7, "List the values"},
      {", discreteValueSpec: {values: [16, 32, 64]}", "", 7, "has no values"},
      {"parameterId: batch", "parameterId: lr", 7, "repeats \"lr\""},
      {"parameterId: batch", "parameterId: batch size", 7, "no white space"},
      {"parameterId: batch", "parameterId: --batch", 5, "Give the bare name"},
      {"adam, sgd]", "adam, sgd, adam]", 9, "repeats \"adam\""},
      {"[sgd]", "[sgd, adam]", 14, "only if no trial can have both"},
      {"[sgd]", "[SGD]", 13, "not a value that \"solver\" can take"},
      {"parentCategoricalValues: {values: [sgd]}", "parentIntValues: {values: [1]}", 13,
       "needs parentCategoricalValues"},
      {"maxValue: 9}", "maxValue: 9223372036854775807}", 12, "must be a number from"},
      {"parallelTrialCount: 2", "parallelTrialCount: 5", 2, "more than the maxTrialCount of 4"},
      {"maxTrialCount: 4", "maxTrialCount: 0", 1, "must be from 1 to"},
      {"studySpec:", "maxFailedTrialCount: 5\nstudySpec:", 3, "from 0 to the maxTrialCount"},
      {"studySpec:", "studySpec:\n  algorithm: GRID_SEARCH", 7, "grid search cannot cover"},
      {"studySpec:", "studySpek:", 3, "Did you mean \"studySpec\""},
      {"studySpec:", "studySpec:\n  studyStoppingConfig: {maxNumTrials: 0}", 4, "must be above 0"},
      {"studySpec:", "studySpec:\n  convexAutomatedStoppingSpec: {learningRateParameterName: rate}",
       4, "not a parameter of the study"},
      {", goal: MINIMIZE", "", 4, "so \"loss\" is maximised"},
      {", maxValue: 1}", "}", 6, "A bound that is left out is 0"},
      {"metricId: loss", "metricId: timestamp", 4, "uses for itself"},
      {"goal: MINIMIZE", "goal: MINIMIZE, safetyConfig: {safetyThreshold: 1}", 4,
       "Add an objective"},
      {"replicaCount: 1", "replicaCount: 2", 18,
       "trialJobSpec.workerPoolSpecs[0].replicaCount is 2"},
  };
  for (const auto& [from, to, line, message] : cases) {
    Strings found;
    for (const Diagnostic& diagnostic : ReadTuning(ReplaceAll(kTuning, from, to)).diagnostics)
      found.push_back(Describe(diagnostic, "f"));
    EXPECT_THAT(found,
                ElementsAre(::testing::AllOf(HasSubstr(Format("f:{}:", line)), HasSubstr(message))))
        << to;
  }
}

TEST(CheckStudyTest, ReadsWrappersTimesABareRuleAndAssignments) {
  const JobDraft draft =
      ReadTuning(ReplaceAll(kTuning, "studySpec:", R"(studySpec:
  medianAutomatedStoppingSpec:
  studyStoppingConfig:
    shouldStopAsap: true
    maxNumTrials: 3
    maximumRuntimeConstraint: {endTime: 2030-01-01T00:00:00Z})"),
                 {"maxTrialCount=7", "workerPoolSpecs[0].containerSpec.args=[a]"});
  EXPECT_THAT(draft.diagnostics, IsEmpty());
  for (const char* part :
       {R"("medianAutomatedStoppingSpec":{})", R"("shouldStopAsap":true)", R"("maxNumTrials":3)",
        R"("endTime":"2030-01-01T00:00:00Z")", R"("maxTrialCount":7)", R"("args":["a"])"})
    EXPECT_THAT(draft.job.ToJson(), HasSubstr(part));
  EXPECT_EQ(ReadTuning(draft.job.ToJson()).job.ToJson(), draft.job.ToJson());
}

TEST(RangeSyntaxTest, ReadsEachKindAndNamesEachMistake) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"lr=log(1e-5, 1e-1)", R"({"minValue":1e-05,"maxValue":0.1},"scaleType":"UNIT_LOG_SCALE")"},
      {"--x = uniform(-1,.5) ", R"("x","doubleValueSpec":{"minValue":-1,"maxValue":0.5})"},
      {"m=reverse_log(.5,1)", "UNIT_REVERSE_LOG_SCALE"},
      {"n=logint(2,1e3)", R"({"minValue":"2","maxValue":"1000"},"scaleType":"UNIT_LOG_SCALE")"},
      {"b=choice(64,16)", R"("discreteValueSpec":{"values":[16,64]})"},
      {R"(c=choice(1, "a,b", 'x)', ""))", R"x("values":["1","a,b","x)",""])x"},
      {"c=choice('007','1')", R"("values":["007","1"])"},
      {"lr=log(0,1)", "minValue is 0, but the log scale"},
      {"lr=linear(2,1)", "Swap them"},
      {"n=int(1,2.5)", "two whole numbers"},
      {"n=linear(1,2,3)", "two numbers"},
      {"n=linear(1,inf)", "two numbers"},
      {"n=choise(a,b)", "Did you mean \"choice\""},
      {"n=choice(a,,b)", "a value is missing"},
      {"n=choice(a,a)", "repeats \"a\""},
      {"n=choice('a,b)", "never closed"},
      {"=int(1,2)", "parameterId is missing"},
      {"lr=0.1", "write NAME=KIND(VALUES)"},
  };
  for (const auto& [text, expected] : cases) {
    const StatusOr<ParameterSpec> read = ParseRange(text);
    EXPECT_THAT(read.ok() ? resource::ToJson(*read) : Outcome(read), HasSubstr(expected)) << text;
  }
}

}  // namespace
}  // namespace shunter::spec
