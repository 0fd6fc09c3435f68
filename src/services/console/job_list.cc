#include "api/resource/fields.h"
#include "services/console/pages.h"
#include "services/console/shown_job.h"

namespace shunter::console {
namespace {

constexpr int64_t kLargestPage = 200;

std::string GroupOf(const ShownJob& job) {
  return spec::HasEnded(job.state()) ? ToLower(StateOf(job)) : "active";
}

// Every word is somewhere in its name, its id or its labels.
bool Matches(const ShownJob& job, const Strings& words) {
  if (words.empty()) return true;
  std::string text = Format("{} {}", job.display_name(), BaseName(job.name()));
  for (const auto& [key, value] : job.labels()) text += Format(" {}={}", key, value);
  text = ToLower(text);
  return std::ranges::all_of(words, [&](const std::string& word) { return Contains(text, word); });
}

}  // namespace

StatusOr<Json> ListJobs(const Parts& parts, const StringMap& query) {
  const std::string kind = Lookup(query, "kind");
  const std::string state = Lookup(query, "state");
  Strings words = Split(ToLower(Lookup(query, "search")), ' ');
  std::erase(words, "");

  std::map<std::string, int64_t> counts;
  std::vector<std::pair<Nanos, std::string>> found;
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    return ForEachJob(snapshot, [&](ShownJob& job) {
      if ((kind.empty() ? KindOf(job) == "trial" : KindOf(job) != kind) || !Matches(job, words))
        return;
      const std::string group = GroupOf(job);
      ++counts[group];
      if (state.empty() || state == group)
        found.emplace_back(resource::FromTimestamp(job.create_time()), job.name());
    });
  }));
  std::ranges::sort(found, std::greater());

  const int64_t total = std::ssize(found);
  const int64_t first =
      std::clamp<int64_t>(ParseInt(Lookup(query, "offset")).value_or(0), 0, total);
  const int64_t limit = std::min(ParseInt(Lookup(query, "limit")).value_or(50), kLargestPage);
  Json rows = Json::array();
  for (int64_t i = first; i < std::min(total, first + limit); ++i) {
    if (const StatusOr<ShownJob> job = FindJob(parts, found[i].second); job.ok())
      rows.push_back(SummaryOf(parts, *job));
  }
  return Json{{"jobs", rows}, {"total", total}, {"counts", counts}};
}

}  // namespace shunter::console
