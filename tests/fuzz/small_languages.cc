// Filters, patterns, names and the like, which come in flags and parameters.

#include "api/auth/ini.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/resource/order.h"
#include "api/spec/job_shape.h"
#include "api/store/job_index.h"
#include "api/store/list.h"
#include "base/encoding.h"
#include "client/launcher/gin.h"
#include "client/launcher/ignore_rules.h"
#include "client/launcher/requirements.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "net/tunnel.h"
#include "services/logs/query.h"
#include "services/logs/sources.h"
#include "services/storage/glob.h"

namespace shunter::fuzz {
namespace {

// Jobs that differ in all that the store indexes.
class IndexedJobs {
 public:
  IndexedJobs() {
    const auto fill = [&](store::Transaction& transaction) {
      for (int i = 0; i < 12; ++i) {
        vertex::CustomJob& job = jobs_.emplace_back();
        job.set_name(Format("projects/1/locations/r/customJobs/{}", i));
        job.set_display_name(Strings{"", "a", "ab", "b-a", "é"}[i % 5]);
        job.set_state(static_cast<vertex::JobState>(i % 8));
        *job.mutable_create_time() = resource::ToTimestamp(i * kDay);
        if (i % 3 > 0) (*job.mutable_labels())[i % 2 == 0 ? "k" : "team"] = job.display_name();
        RETURN_IF_ERROR(transaction.Put(job));
      }
      return OkStatus();
    };
    Require(Needed(store::Store::Open(folder_ / "db"))->Write(fill).ok(), "jobs can be stored");
    connection_ = Needed(store::Connection::Open(folder_ / "db"));
  }

  void Check(const resource::FilterNode& filter) const {
    const auto matches = resource::CompileFilter(filter, vertex::CustomJob::descriptor());
    if (!matches.ok()) return;
    const auto candidates =
        Needed(store::Candidates(*connection_, vertex::CustomJob::default_instance(), filter));
    for (int64_t i = 0; i < std::ssize(jobs_); ++i) {
      Require(
          !(*matches)(jobs_[i]) || !candidates || std::ranges::binary_search(*candidates, i + 1),
          "the index finds every job that matches");
    }
  }

 private:
  Scratch folder_;
  std::vector<vertex::CustomJob> jobs_;
  std::unique_ptr<store::Connection> connection_;
};

}  // namespace

void Filter(std::string_view input) {
  static const IndexedJobs kJobs;
  const vertex::CustomJob job;
  if (const auto key = resource::CompileOrder(input, vertex::CustomJob::descriptor());
      key.ok() && *key)
    Require(!(*key)(job).empty(), "an order gives every job a key");
  const StatusOr<resource::FilterNode> filter = resource::ParseFilter(input);
  if (!filter.ok()) return;
  kJobs.Check(*filter);
}

// The first line is a replica's output, and the rest a query that is tried on it.
void LogQuery(std::string_view input) {
  const auto [line, text] = Cut(input, "\n");
  const supervisor::LogRecord record{.time = kDay, .text = line};
  const logs::LogEntry entry =
      logs::EntryOf({.path = "j7-1.a.log", .project_id = "p", .job_id = "7"}, record)
          .value_or(logs::LogEntry());
  Require(ParseJsonObject(resource::ToJson(entry)).ok(), "every line can be listed over REST");
  Require(entry.severity() == logs::SeverityOf(record), "a line has one severity");
  logs::ShownText(record);
  logs::ShownText({.stream = supervisor::LogStream::kEntry, .text = line});
  const StatusOr<logs::Query> query = logs::CompileQuery(text);
  if (!query.ok() || !query->matches(entry)) return;
  Require(query->times.earliest <= kDay && kDay <= query->times.latest &&
              (!query->jobs || std::ranges::count(*query->jobs, "7") > 0),
          "a query's bounds hold all that it matches");
}

// The first line is a pattern or a value, and the second a name to match.
void Text(std::string_view input) {
  const auto [first, rest] = Cut(input, "\n");
  const std::string name(Cut(rest, "\n").first);
  if (const auto glob = storage::Glob::Parse(first); glob.ok()) glob->Matches(name);
  MatchesWildcard(name, first);
  launcher::IgnoreRules rules;
  rules.Add(input, 0);
  rules.Ignores(Split(name, '/'), /*is_folder=*/false);
  launcher::Requirements().AddList(first).IgnoreError();
  launcher::AsGinValue(first);
  auth::IniValue(input, "core", "project");
  resource::ParseName(first).IgnoreError();
  resource::ParseObjectUri(first).IgnoreError();
  if (const std::optional<Endpoint> endpoint = Endpoint::Parse(first))
    Require(Endpoint::Parse(endpoint->Text()).has_value(), "an address reads back");
  Url::Parse(first, "http");
  if (const std::optional<Nanos> time = ParseTimestamp(first)) FormatTimestamp(*time);
  Require(PercentDecode(PercentEncode(input)) == input, "percent-encoding loses nothing");
  Require(IsUtf8(ToUtf8(input)) && IsUtf8(Quoted(input)), "text for messages is UTF-8");
}

}  // namespace shunter::fuzz
