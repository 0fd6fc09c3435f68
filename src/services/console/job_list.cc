#include "services/console/job_list.h"

#include <ranges>

#include "api/resource/fields.h"
#include "api/spec/owners.h"
#include "services/console/job_search.h"
#include "services/console/shown_job.h"

namespace shunter::console {
namespace {

constexpr int64_t kLargestPage = 200;

std::string GroupOf(vertex::JobState state) {
  return spec::HasEnded(state) ? ToLower(spec::StateName(state)) : "active";
}

struct RowFilter {
  // Empty for all but trials and tasks.
  std::string kind;
  std::optional<std::string> owner;

  bool Takes(std::string_view its_kind, const std::string& its_owner) const {
    return (kind.empty() ? its_kind != "trial" && its_kind != "task" : its_kind == kind) &&
           (!owner || owner == its_owner);
  }
};

RowFilter RowFilterOf(const std::string& member, const StringMap& query) {
  RowFilter filter{.kind = Lookup(query, "kind")};
  if (query.contains("owner")) filter.owner = Lookup(query, "owner");
  if (query.contains("mine")) filter.owner = member;
  return filter;
}

}  // namespace

JobList::JobList(const Parts& parts)
    : parts_(parts), on_job_(parts.events->OnAnyJob([this](const jobs::JobEvent& event) {
        if (event.kind == jobs::JobEvent::Kind::kDeleted) ++deletions_;
      })) {}

// Only a job's state and owner change, and only until it has ended, unless it is a search that is
// then extended.
Status JobList::Update(const store::Snapshot& snapshot, const std::string& search,
                       Matches& matches) {
  std::vector<Row>& rows = matches.rows;
  for (Row& row : rows) {
    if (spec::HasEnded(row.state) && row.kind != "tuning") continue;
    const auto job = JobAt(snapshot, row.kind, row.position);
    if (!job.ok()) continue;
    row.state = job->state();
    row.owner = spec::OwnerOf(*job);
  }
  const JobSearch wanted(search);
  auto known = std::ssize(rows);
  RETURN_IF_ERROR(
      ForEachJob(snapshot, matches.last_position + 1, [&](const ShownJob& job, int64_t position) {
        matches.last_position = std::max(matches.last_position, position);
        const JobSearch::Match match = wanted.Try(job);
        if (match == JobSearch::Match::kExact && !std::exchange(matches.only_exact, true)) {
          rows.clear();
          known = 0;
        }
        if (match < (matches.only_exact ? JobSearch::Match::kExact : JobSearch::Match::kPartial))
          return;
        rows.push_back({.create_time = resource::FromTimestamp(job.create_time()),
                        .position = position,
                        .kind = KindOf(job),
                        .state = job.state(),
                        .owner = spec::OwnerOf(job)});
      }));
  std::ranges::stable_sort(rows.begin() + known, rows.end(), {}, &Row::create_time);
  std::ranges::inplace_merge(rows, rows.begin() + known, {}, &Row::create_time);
  return OkStatus();
}

StatusOr<Json> JobList::Page(const std::string& member, const StringMap& query) {
  const std::string search = Lookup(query, "search");
  Matches matches = by_search_.Take(search).value_or(Matches());
  if (const int64_t deletions = deletions_; matches.deletions != deletions)
    matches = {.deletions = deletions};
  const int64_t generation = parts_.store->Generation();

  const RowFilter filter = RowFilterOf(member, query);
  const std::string group = Lookup(query, "state");
  const int64_t first = std::max<int64_t>(ParseInt(Lookup(query, "offset")).value_or(0), 0);
  const int64_t limit = std::min(ParseInt(Lookup(query, "limit")).value_or(50), kLargestPage);
  std::array<std::string, vertex::JobState_ARRAYSIZE> groups;
  for (int state = 0; std::string& name : groups)
    name = GroupOf(static_cast<vertex::JobState>(state++));
  std::array<int64_t, vertex::JobState_ARRAYSIZE> by_state{};
  Json shown = Json::array();
  int64_t total = 0;
  RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
    if (std::exchange(matches.generation, generation) != generation)
      RETURN_IF_ERROR(Update(snapshot, search, matches));
    for (const Row& row : std::views::reverse(matches.rows)) {
      if (!filter.Takes(row.kind, row.owner)) continue;
      ++by_state.at(row.state);
      if (!group.empty() && group != groups.at(row.state)) continue;
      if (const int64_t place = total++ - first; place < 0 || place >= limit) continue;
      if (const auto job = JobAt(snapshot, row.kind, row.position); job.ok())
        shown.push_back(SummaryOf(parts_, *job));
    }
    return OkStatus();
  }));
  by_search_.Put(search, std::move(matches));
  std::map<std::string, int64_t> counts;
  for (size_t state = 0; state < groups.size(); ++state) {
    if (by_state.at(state) > 0) counts[groups.at(state)] += by_state.at(state);
  }
  return Json{{"jobs", shown}, {"total", total}, {"counts", counts}};
}

}  // namespace shunter::console
