#include "services/console/job_search.h"

#include "base/testing.h"

namespace shunter::console {
namespace {

TEST(JobSearchTest, FindsWhatWasMeantAndNothingByChance) {
  using enum JobSearch::Match;
  google::cloud::aiplatform::v1::CustomJob job;
  job.set_name("projects/1/locations/r/customJobs/7036243190365490851");
  job.set_display_name("Évaluation run 17 (a+b) 20240101");
  job.mutable_labels()->insert({{"seed", "10"},
                                {"team", "vision"},
                                {"git_commit", "a7f3c9e1"},
                                {"shunter_submitter", "ada"}});
  const std::vector<std::pair<std::string, JobSearch::Match>> cases = {
      {"", kExact},
      {"run 17", kExact},
      {"run 7", kNone},
      {"run 1", kNone},
      {"évaluation", kExact},
      {"(A+B)", kExact},
      {"a.b", kNone},
      {"2024", kExact},
      {"7036", kNone},
      {"703624", kExact},
      {"seed=10", kExact},
      {"seed=1", kNone},
      {"eed=10", kNone},
      {"seed=", kPartial},
      {"TEAM=vis", kPartial},
      {"vision", kExact},
      {"f3", kNone},
      {"a7f3c9", kExact},
      {"git_commit=a7f3", kPartial},
      {"ada", kExact},
      {"shunter", kNone},
      {"\xff", kNone},
  };
  for (const auto& [text, want] : cases) EXPECT_EQ(JobSearch(text).Try(job), want) << text;
}

}  // namespace
}  // namespace shunter::console
