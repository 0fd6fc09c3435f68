#include "services/logs/query.h"

#include "api/resource/fields.h"
#include "base/testing.h"

namespace shunter::logs {
namespace {

LogEntry SampleEntry() {
  LogEntry entry;
  Must(resource::FromJson(R"({
    "logName": "projects/p/logs/train%2Feval", "severity": "WARNING", "insertId": "a1",
    "timestamp": "2026-01-31T12:00:00.5Z", "labels": {"a.b/c": "Vision", "env_name": ""},
    "resource": {"type": "ml_job", "labels": {"job_id": "7"}},
    "httpRequest": {"status": 404, "latency": "1s", "cacheHit": true},
    "jsonPayload": {"message": "Loss is FLAT: loss=0.25 at Émile's \"worldwide\" run", "step": 10,
                    "done": false, "none": null, "sizes": [8.5, 9, 6], "long": "0012",
                    "peer": "10.1.2.3", "a.b": -1, "layers": [{"name": "conv"}, {"name": "dense"}]}
  })",
                          entry, resource::UnknownFields::kRefuse));
  return entry;
}

StatusOr<bool> QueryMatches(std::string_view text) {
  ASSIGN_OR_RETURN(const Query query, CompileQuery(text));
  return query.matches(SampleEntry());
}

TEST(QueryTest, Matches) {
  for (const char* query :
       {"",
        "-- only a comment",
        "severity=warning",
        "SEVERITY=(ERROR OR WARNING)",
        "severity>info severity<ERROR AND severity>=400",
        "severity:warn",
        "resource.type=ML_JOB",
        "Resource.Labels.job_id=7",
        "log_name=projects/p/logs/train%2Feval",
        R"(labels."a.b/c"="vision")",
        "labels.env_name:*",
        "labels:env_name",
        R"(jsonPayload.message:"loss is flat")",
        R"(jsonPayload.message:"éMILE")",
        R"(jsonPayload.message:"\u00e9mile's \"world")",
        "jsonPayload.message:(flat AND loss)",
        "jsonPayload.message:(flat -steep NOT round)",
        R"(jsonPayload:"is flat")",
        R"(jsonPayload.message=~"loss=\d\.\d+\b")",
        R"(jsonPayload.message=~"loss=\\d")",
        R"(jsonPayload.message!~"flat")",
        R"(jsonPayload.message=~("^x" OR "(?i)^loss"))",
        "jsonPayload.step>9.5",
        R"(jsonPayload.step="1e1")",
        "jsonPayload.step!=11",
        "jsonPayload.done=False",
        "jsonPayload.done<true",
        "jsonPayload.none=NULL_VALUE",
        "jsonPayload.none:*",
        "jsonPayload.step!=NULL_VALUE",
        "jsonPayload.sizes<7",
        "jsonPayload.layers.name=dense",
        R"(jsonPayload."a.b"=(-1 OR -2))",
        "jsonPayload:*",
        "NOT jsonPayload.absent=1",
        "-labels.absent:*",
        R"(trace="")",
        "NOT trace:*",
        "httpRequest.status>=400",
        R"(httpRequest.latency>"999ms")",
        "httpRequest.cacheHit=true",
        R"(timestamp>"2026-01-31")",
        "timestamp>=2026-01-31T13:00:00.5+01:00",
        R"(timestamp<"2026-01-31T12:00:00.500001+0000")",
        "flat",
        R"("IS flat" vision)",
        "404",
        "0.25",
        "steep OR dense",
        "flat -- AND steep\n loss",
        "steep OR NOT round AND NOT x1 OR flat",
        R"(SEARCH("flat LOSS"))",
        R"(search("vision flat"))",
        R"(SEARCH("`is flat`"))",
        R"(SEARCH(jsonPayload.message, "worldwide"))",
        R"(log_id("train/eval"))",
        "source(projects/p)",
        "sample(insertId, 1)",
        R"(ip_in_net(jsonPayload.peer, "10.1.0.0/22"))",
        "CAST(jsonPayload.long, INT64)=12",
        R"(cast(jsonPayload.step, STRING)=~"^10$")",
        R"x(CAST(REGEXP_EXTRACT(jsonPayload.message, "loss=(\S+)"), FLOAT64)<0.3)x"}) {
    EXPECT_TRUE(Must(QueryMatches(query))) << query;
  }
}

TEST(QueryTest, DoesNotMatch) {
  for (const char* query :
       {"severity=(ERROR OR INFO)", "severity=(WARNING AND INFO)", "severity>WARNING",
        "resource.type=ml", "jsonPayload.Step=10", "labels.envName:*", "jsonPayload.absent!=1",
        R"(labels.absent!~"x")", "jsonPayload.step!=ten", "jsonPayload.long=12",
        R"(jsonPayload.message=~"flat")", R"(jsonPayload.message:"loss*flat")",
        R"(jsonPayload.message:"*")", R"(jsonPayload.none="NULL_VALUE")", "jsonPayload.sizes>9",
        "jsonPayload.layers=conv", "textPayload:*", "protoPayload.step=10", "steep", "-flat",
        // Only capitals are operators, and OR binds tighter than AND.
        "flat and loss", "steep AND flat OR loss", R"(SEARCH("world"))", R"(SEARCH("`flat is`"))",
        R"(SEARCH(jsonPayload.message, "vision"))", R"(log_id("train%2Feval"))",
        "source(projects/q)", "sample(jsonPayload.absent, 1)",
        R"(ip_in_net(jsonPayload.peer, "10.1.0.0/23"))", R"(ip_in_net(jsonPayload.peer, "::/0"))",
        "CAST(jsonPayload.message, INT64):*"}) {
    EXPECT_FALSE(Must(QueryMatches(query))) << query;
  }
}

TEST(QueryTest, RefusesWhatCouldNeverMatch) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"textPaylod:x", R"(Did you mean "textPayload"?)"},
      {"operation.thud=1", "which a LogEntryOperation does not have"},
      {"textPayload.thud=1", "textPayload has no fields"},
      {"severity=LOUD", "ALERT or EMERGENCY"},
      {"timestamp>yesterday", "needs a time"},
      {"timestamp:2026", "Compare it with"},
      {"timestamp>now()", "a function cannot give one"},
      {"httpRequest.status=ok", "needs a number"},
      {"resource=ml_job", "one of its fields"},
      {R"(severity=~"E")", "is not text"},
      {R"(textPayload=~"(")", "not a regular expression"},
      {"textPayload==x", "character 13: expected a value"},
      {"textPayload=()", "expected a value"},
      {"flat AND", "expected a comparison"},
      {"OR flat", "expected a comparison"},
      {"\"flat", "a closing quote"},
      {"flat)", "expected AND or OR"},
      {"print(x)", "put it in quotes"},
      {"sample(insertId, 2)", "a fraction above 0"},
      {"SEARCH()", "SEARCH() is called as in"},
      {R"(SEARCH("..."))", "SEARCH() is called as in"},
      {R"(ip_in_net(trace, "10.1.2.0/33"))", "ip_in_net() is called as in"},
      {R"(REGEXP_EXTRACT(trace, "x")=1)", "exactly one group"},
      {R"(CAST(timestamp, STRING, TIME_ZONE("UTC"))=1)", "CAST() is called as in"},
      {"CAST(timestamp, STRING)=1", "cannot convert timestamp"},
      {std::string(5000, '('), "nested more than 32"},
      {Join(Strings(5000, "f"), "("), "nested more than 32"},
      {Join(Strings(2001, "x"), " "), "limit of 2000 terms"},
      {Format("REGEXP_EXTRACT(trace, \"({})\")=({})", std::string(9000, 'x'),
              Join(Strings(1900, "y"), " ")),
       "limit of 200000 characters"},
      {std::string(20'001, 'x'), "limit of 20000 characters"}};
  for (const auto& [query, error] : cases)
    EXPECT_THAT(Outcome(QueryMatches(query)), HasSubstr(error)) << query.substr(0, 80);
}

TEST(QueryTest, TakesAValueAsLongAsTheLimit) {
  EXPECT_FALSE(Must(QueryMatches(std::string(20'000, 'k'))));
}

TEST(QueryTest, ASampleIsTheFractionAskedFor) {
  const Query query = Must(CompileQuery("sample(insertId, 0.25)"));
  int taken = 0;
  LogEntry entry;
  for (int i = 0; i < 2000; ++i) {
    entry.set_insert_id(std::to_string(i));
    taken += query.matches(entry) ? 1 : 0;
  }
  EXPECT_NEAR(taken, 500, 60);
}

TEST(QueryTest, NarrowsTheSearchOnlyWhereTheQueryDoes) {
  const Query gcloud = Must(CompileQuery(
      R"(resource.labels.job_id="7" AND ((timestamp="1970-01-02" AND insertId>"x") OR timestamp>"1970-01-02") AND timestamp<"1970-01-03")"));
  EXPECT_EQ(gcloud.jobs, Strings{"7"});
  EXPECT_EQ(gcloud.times.earliest, kDay);
  EXPECT_EQ(gcloud.times.latest, 2 * kDay);
  EXPECT_EQ(Must(CompileQuery("resource.labels.job_id=(7 OR 8)")).jobs, (Strings{"7", "8"}));
  const Query open = Must(CompileQuery(
      R"(resource.labels.job_id="7" OR timestamp>"1970-01-02" NOT timestamp>"1970-01-03")"));
  EXPECT_EQ(open.jobs, std::nullopt);
  EXPECT_EQ(open.times.earliest, 0);
}

}  // namespace
}  // namespace shunter::logs
