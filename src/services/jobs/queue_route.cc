#include "services/jobs/queue_route.h"

#include <set>

#include "proto/records.pb.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {
namespace {

using scheduler::Reason;

// A word for programs, and a phrase for people.
std::pair<std::string_view, std::string> WordsFor(Reason reason, const scheduler::Demand& demand,
                                                  const JobQueue::View& view) {
  const scheduler::Scale scale(view.capacity);
  switch (reason) {
    case Reason::kStarting:
      return {"STARTING", "is about to start"};
    case Reason::kSpotJobsLeaving:
      return {"SPOT_JOBS_LEAVING", "waits for spot jobs to stop"};
    case Reason::kGpus:
      return {"GPUS", "waits for " + Counted(scale.GpusOf(demand), "GPU")};
    case Reason::kReplicas:
      return {"REPLICAS", Format("waits for room for {} (maxReplicas is {})",
                                 Counted(demand.replicas, "replica"), view.capacity.replicas)};
    case Reason::kMemory:
      return {"MEMORY", Format("waits for {:.1f} GB of memory, which other jobs were promised",
                               static_cast<double>(scale.MemoryOf(demand)) / 1024)};
    case Reason::kLowMemory:
      return {"LOW_MEMORY", "waits for memory, of which the machine has too little free"};
    case Reason::kCap:
      return {"CAP", Format("waits for its member's other jobs (maxGpusPerMember is {})",
                            view.max_gpus_of_member)};
    case Reason::kNoHost:
      return {"NO_MACHINE",
              Format("waits for machines{} that can hold it",
                     demand.group.empty() ? "" : " of the group " + Quoted(demand.group))};
    case Reason::kTurn:
      break;
  }
  return {"TURN", "would delay a job ahead of it; with a short timeout it may pass"};
}

Json QueueEntry(const store::Snapshot& snapshot, const std::string& id,
                const scheduler::Request& request, Nanos since) {
  // It may have ended since the queue was looked at, or be damaged.
  vertex::CustomJob job;
  if (const auto run = snapshot.Get<JobRun>(RunNameOf(id)); run.ok())
    job = snapshot.Get<vertex::CustomJob>(run->job()).value_or(job);
  return {{"id", id},
          {"name", job.name()},
          {"displayName", job.display_name()},
          {"member", request.member},
          {"priority", request.priority},
          {"spot", request.is_spot},
          {"replicas", request.demand.replicas},
          {"gpuCount", request.demand.gpus},
          {"memoryMib", request.demand.memory_mib},
          {"since", FormatTimestamp(since)}};
}

Json HostsIn(const JobQueue::View& view) {
  Json hosts = Json::array();
  for (const auto& [name, group, gpus] : view.capacity.hosts)
    hosts.push_back({{"name", name}, {"group", group}, {"gpus", gpus}});
  return hosts;
}

Json MembersIn(const JobQueue::View& view) {
  struct Counts {
    int64_t gpus = 0;
    int64_t running = 0;
    int64_t waiting = 0;
  };
  std::map<std::string, Counts> counts;
  for (const auto& [id, job] : view.running) {
    Counts& own = counts[job.request->member];
    own.gpus += std::ssize(job.gpus);
    ++own.running;
  }
  for (const auto& waiter : view.waiting) ++counts[waiter.job.request->member].waiting;
  Json members = Json::array();
  for (const auto& [member, own] : counts) {
    const auto standing = view.standings.find(member);
    members.push_back(
        {{"member", member},
         {"gpuCount", own.gpus},
         {"running", own.running},
         {"waiting", own.waiting},
         {"recentUse", standing == view.standings.end() ? 0 : standing->second.usage}});
  }
  return members;
}

// Which jobs a request asks about.
struct QueueQuery {
  std::optional<std::set<std::string>> ids;
  size_t limit = SIZE_MAX;

  bool Wants(const std::string& id) const { return !ids || ids->contains(id); }
};

StatusOr<QueueQuery> QueueQueryOf(const Json& request) {
  QueueQuery query;
  if (const Json& limit = JsonField(request, "limit"); !limit.is_null()) {
    if (!limit.is_number_unsigned()) return InvalidArgument("limit must be a number from 0 up.");
    query.limit = limit.get<size_t>();
  }
  const Json& jobs = JsonField(request, "jobs");
  if (jobs.is_null()) return query;
  std::set<std::string> ids;
  for (const Json& id : jobs) {
    if (!jobs.is_array() || !id.is_string())
      return InvalidArgument("jobs must be a list of ids, each in quotes.");
    ids.insert(id.get<std::string>());
  }
  query.ids = std::move(ids);
  return query;
}

Json RunningIn(const JobQueue::View& view, const QueueQuery& query,
               const store::Snapshot& snapshot) {
  Json::array_t entries;
  for (const auto& [id, job] : view.running) {
    if (!query.Wants(id)) continue;
    Json entry = QueueEntry(snapshot, id, *job.request, job.since);
    entry["gpus"] = job.gpus;
    entry["givingWay"] = job.is_leaving;
    if (job.end != kNever) entry["endsBy"] = FormatTimestamp(job.end);
    entries.push_back(std::move(entry));
  }
  std::ranges::stable_sort(entries, {}, [](const Json& job) { return JsonString(job, "since"); });
  return entries;
}

Json WaitingIn(const JobQueue::View& view, const QueueQuery& query,
               const store::Snapshot& snapshot) {
  Json entries = Json::array();
  for (size_t i = 0; i < view.waiting.size() && entries.size() < query.limit; ++i) {
    const auto& [job, reason, start] = view.waiting[i];
    if (!query.Wants(job.id)) continue;
    Json entry = QueueEntry(snapshot, job.id, *job.request, job.since);
    auto [word, phrase] = WordsFor(reason, job.request->demand, view);
    if (start != kNever && start >= view.now + kSecond) {
      entry["expectedStart"] = FormatTimestamp(start);
      if (reason != Reason::kTurn)
        phrase += Format(", for up to {} by timeouts", FormatDuration(start - view.now));
    }
    entry["place"] = i + 1;
    entry["reason"] = word;
    entry["message"] = phrase;
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

StatusOr<Json> DescribeQueue(const JobQueue& queue, store::Store& store, const Json& request) {
  ASSIGN_OR_RETURN(const QueueQuery query, QueueQueryOf(request));
  const JobQueue::View view = queue.Look();
  return store.ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<Json> {
    return Json{{"time", FormatTimestamp(view.now)},
                {"machines", HostsIn(view)},
                {"members", MembersIn(view)},
                {"running", RunningIn(view, query, snapshot)},
                {"waiting", WaitingIn(view, query, snapshot)},
                {"waitingCount", view.waiting.size()}};
  });
}

}  // namespace shunter::jobs
