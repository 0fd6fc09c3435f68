#include "api/resource/filter.h"

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/testing.h"
#include "google/cloud/aiplatform/v1/custom_job.pb.h"

namespace shunter::resource {
namespace {

StatusOr<bool> Matches(std::string_view text) {
  google::cloud::aiplatform::v1::CustomJob job;
  Must(FromJson(
      R"({"displayName": "my \"job\"", "state": "JOB_STATE_FAILED", "labels": {"team": "vision", "a.b": "c"},
                    "createTime": "2026-01-31T12:00:00Z", "error": {"code": 3}})",
      job, UnknownFields::kRefuse));
  ASSIGN_OR_RETURN(const FilterNode filter, ParseFilter(text));
  ASSIGN_OR_RETURN(const Predicate predicate, CompileFilter(filter, job.GetDescriptor()));
  return predicate(job);
}

TEST(FilterTest, Matches) {
  for (const char* filter : {"",
                             R"(display_name="my \"job\"")",
                             R"(displayName:"my*")",
                             "displayName:job",
                             "state=JOB_STATE_FAILED",
                             R"(state != "JOB_STATE_RUNNING")",
                             "labels.team=vision",
                             "labels.team:*",
                             "labels:team",
                             R"(labels."a.b"=c)",
                             "labels.none!=x",
                             R"(create_time>"2026-01-31T12:30:00+01:00")",
                             "createTime<=2026-01-31T12:00:00Z",
                             "error.code>2",
                             "NOT labels.none:*",
                             "-end_time:*",
                             "labels.team=x OR labels.team=vision",
                             "(error.code=3) labels.team=vision",
                             R"(labels.team="\u0076ision")",
                             R"(labels("team"))"}) {
    EXPECT_TRUE(Must(Matches(filter))) << filter;
  }
}

TEST(FilterTest, DoesNotMatch) {
  for (const char* filter :
       {"displayName=my", "labels.none:*", "labels.team=vision AND state=JOB_STATE_RUNNING",
        "end_time<2030-01-01", "NOT (error.code=3 OR error.code=4)",
        // OR binds tighter than AND.
        "error.code=1 AND error.code=2 OR error.code=3"}) {
    EXPECT_FALSE(Must(Matches(filter))) << filter;
  }
}

TEST(FilterTest, SaysWhatIsWrong) {
  EXPECT_THAT(Outcome(Matches("displayNam=x")), HasSubstr(R"(Did you mean "displayName"?)"));
  EXPECT_THAT(Outcome(Matches("state=DONE")), HasSubstr("must be one of JOB_STATE_QUEUED"));
  EXPECT_THAT(Outcome(Matches("createTime>soon")), HasSubstr("needs a time"));
  EXPECT_THAT(Outcome(Matches("state=JOB_STATE_FAILED AND")),
              HasSubstr("character 27: expected a field's name"));
  EXPECT_THAT(Outcome(Matches("displayName=\"x")), HasSubstr("a closing quote"));
  EXPECT_THAT(Outcome(Matches("labels(team, x)")), HasSubstr("takes one value"));
  EXPECT_THAT(Outcome(Matches("a=b)")), HasSubstr("expected AND or OR"));
  EXPECT_THAT(Outcome(Matches(std::string(5000, '('))), HasSubstr("nested more than 32"));
}

TEST(NamesTest, AProjectsIdAndNumberNameOneResource) {
  // Stored names hold this number, so its derivation must never change.
  EXPECT_EQ(ProjectNumber("local-project"), "669825752936");
  EXPECT_EQ(Must(ParseName("projects/local-project/locations/r/customJobs/1")).Canonical(),
            Must(ParseName("projects/669825752936/locations/r/customJobs/1")).Canonical());
  EXPECT_FALSE(ParseName("projects/../locations/r").ok());
  EXPECT_FALSE(ParseNameIn("customJobs", "projects/p/locations/r/operations/1").ok());
}

}  // namespace
}  // namespace shunter::resource
