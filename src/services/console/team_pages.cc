#include <cmath>

#include "services/console/pages.h"

namespace shunter::console {
namespace {

constexpr uint64_t kMostWaitingShown = 1000;

}  // namespace

StatusOr<Json> ShowQueue(const Parts& parts) {
  ASSIGN_OR_RETURN(Json queue, parts.describe_queue({{"limit", kMostWaitingShown}}));
  // These two change at every look, and would make each answer news.
  queue.erase("time");
  for (Json& member : queue["members"])
    member["recentUse"] = std::round(100 * member["recentUse"].get<double>()) / 100;
  return queue;
}

StatusOr<Json> ListMachines(const Parts& parts) {
  ASSIGN_OR_RETURN(const Json queue, parts.describe_queue({{"limit", uint64_t{0}}}));
  Json page = {{"hosts", JsonField(queue, "machines")},
               {"running", JsonField(queue, "running")},
               {"machines", Json::array()}};
  // Only a service with a Ray cluster knows more of its machines than the queue does.
  const StatusOr<Json> cluster = parts.list_machines();
  if (cluster.ok()) {
    page["machines"] = JsonField(*cluster, "machines");
  } else if (!absl::IsFailedPrecondition(cluster.status())) {
    page["outage"] = MessageOf(cluster.status());
  }
  return page;
}

}  // namespace shunter::console
