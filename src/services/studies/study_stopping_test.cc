#include "services/studies/study_stopping.h"

#include "api/resource/fields.h"
#include "base/testing.h"
#include "services/studies/results.h"

namespace shunter::studies {
namespace {

// Of a study made at time 0, in which a trial has ended each second with the next of `scores`.
Allowance After(const std::vector<double>& scores, std::string_view config) {
  vertex::StudySpec spec;
  Must(resource::FromJson(
      Format(R"({{"metrics": [{{"metricId": "m"}}], "studyStoppingConfig": {{{}}}}})", config),
      spec, resource::UnknownFields::kRefuse));
  StudyState state = StudyState::New("study", spec);
  Nanos now = 0;
  for (const double score : scores) {
    vertex::Measurement result;
    result.add_metrics()->set_metric_id("m");
    result.mutable_metrics(0)->set_value(score);
    Succeed(state.Add({}), result, now += kSecond);
  }
  return AllowanceOf(state, 0, now);
}

TEST(StudyStoppingTest, TheFirstConditionThatAppliesDecides) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("maxNumTrials": 5)", "maxNumTrials"},
      {R"("maxNumTrials": 6)", ""},
      {R"("maxNumTrials": 5, "minNumTrials": 6)", ""},
      {R"("maxNumTrials": 5, "minimumRuntimeConstraint": {"maxDuration": "6s"})", ""},
      {R"("minNumTrials": 6, "maximumRuntimeConstraint": {"maxDuration": "5s"})", "time is up"},
      {R"("maximumRuntimeConstraint": {"endTime": "1970-01-01T00:00:04Z"})", "time is up"},
      {R"("maximumRuntimeConstraint": {"endTime": "1970-01-01T00:00:06Z"})", ""},
      {R"("maxNumTrialsNoProgress": 3)", "3 trials brought no progress"},
      {R"("maxNumTrialsNoProgress": 4)", ""},
      {R"("maxNumTrialsNoProgress": 3, "minNumTrials": 6)", ""},
      {R"("maxDurationNoProgress": "3s")", "maxDurationNoProgress"},
      {R"("maxDurationNoProgress": "4s")", ""},
  };
  for (const auto& [config, reason] : cases) {
    const Allowance allowance = After({1, 7, 2, 7, 3}, config);
    EXPECT_EQ(allowance.trials > 0, reason.empty()) << config;
    EXPECT_THAT(allowance.reason, HasSubstr(reason)) << config;
    EXPECT_FALSE(allowance.interrupts);
  }
  EXPECT_EQ(After({1}, R"("maxNumTrials": 4)").trials, 3);
  EXPECT_TRUE(After({2, 1}, R"("maxNumTrialsNoProgress": 1, "shouldStopAsap": true)").interrupts);
}

}  // namespace
}  // namespace shunter::studies
