#include "client/job_client.h"

#include "base/testing.h"

namespace shunter::client {
namespace {

// Gives the answers in turn, and keeps the requests.
class ScriptedConnection final : public Connection {
 public:
  explicit ScriptedConnection(Strings answers) : answers_(std::move(answers)) {}

  StatusOr<http::ClientResponse> Send(http::ClientRequest request) override {
    requests.push_back(std::move(request));
    return http::ClientResponse{.status = 200, .body = answers_.at(requests.size() - 1)};
  }

  std::vector<http::ClientRequest> requests;

 private:
  Strings answers_;
};

TEST(JobClientTest, AListMergesTheKindsNewestFirstAcrossPages) {
  ScriptedConnection service(
      {R"({"customJobs":[{"name":"c","createTime":"2030-01-04T00:00:00Z"}],"nextPageToken":"a+b"})",
       R"({"customJobs":[{"name":"old","createTime":"2030-01-01T00:00:00Z"}]})",
       R"({"hyperparameterTuningJobs":[{"name":"t","createTime":"2030-01-03T00:00:00Z"}]})", "{}"});
  Strings names;
  for (const spec::AnyJob& job : Must(JobClient(&service, "p").List("", 2, /*with_trials=*/false)))
    names.push_back(job.common.name());
  EXPECT_THAT(names, ElementsAre("c", "t"));
  EXPECT_THAT(service.requests[1].url, HasSubstr("pageToken=a%2Bb"));
}

TEST(JobClientTest, AWatchGoesOnFromItsCursorUntilAnEndedJobHasNoMoreLines) {
  ScriptedConnection service({R"({"job":{"state":"JOB_STATE_FAILED"},"cursor":{"f":7},"more":true})"
                              "\n@a stdout \n1 @ b\n",
                              R"({"job":{"state":"JOB_STATE_FAILED"},"cursor":{}})"
                              "\n@a stderr 3\n2 last\n"});
  Strings texts;
  const auto take = [&](const std::vector<LogLine>& lines) {
    texts.emplace_back(lines.at(0).text);
    return OkStatus();
  };
  JobClient::Progress progress;
  Must(JobClient(&service, "p").Watch(progress, {.on_lines = take}));
  EXPECT_THAT(texts, ElementsAre("@ b", "last"));
  EXPECT_THAT(service.requests[1].body, HasSubstr(R"("cursor":{"f":7})"));
}

}  // namespace
}  // namespace shunter::client
