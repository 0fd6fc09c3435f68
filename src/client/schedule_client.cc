#include "client/schedule_client.h"

#include <algorithm>

#include "api/resource/names.h"
#include "base/encoding.h"
#include "base/file.h"

namespace shunter::client {

StatusOr<vertex::Schedule> ScheduleClient::Create(const Json& schedule) {
  ASSIGN_OR_RETURN(const Json made, connection_->Call("POST", Format("/v1/{}/schedules", parent_),
                                                      DumpJson(schedule)));
  return MessageFrom<vertex::Schedule>(made);
}

StatusOr<std::vector<vertex::Schedule>> ScheduleClient::List(const std::string& filter) {
  std::vector<vertex::Schedule> schedules;
  RETURN_IF_ERROR(connection_->ForEach(
      Format("/v1/{}/schedules?filter={}", parent_, PercentEncode(filter)), "schedules",
      [&](const Json& schedule) -> StatusOr<bool> {
        ASSIGN_OR_RETURN(schedules.emplace_back(), MessageFrom<vertex::Schedule>(schedule));
        return true;
      }));
  return schedules;
}

StatusOr<vertex::Schedule> ScheduleClient::Find(const std::string& reference) {
  if (resource::ParseNameIn("schedules", reference).ok()) {
    ASSIGN_OR_RETURN(const Json schedule, connection_->Call("GET", "/v1/" + reference));
    return MessageFrom<vertex::Schedule>(schedule);
  }
  ASSIGN_OR_RETURN(std::vector<vertex::Schedule> schedules, List());
  std::erase_if(schedules, [&](const vertex::Schedule& one) {
    return BaseName(one.name()) != reference && one.display_name() != reference;
  });
  if (schedules.empty())
    return NotFound("There is no schedule {} in {}.", Quoted(reference), parent_);
  Strings ids;
  const vertex::Schedule* found = &schedules.front();
  for (const vertex::Schedule& one : schedules) {
    if (one.state() == vertex::Schedule::COMPLETED) continue;
    ids.push_back(BaseName(one.name()));
    found = &one;
  }
  if (ids.size() <= 1) return *found;
  return InvalidArgument("{} schedules are named {}. Give the id: {}.", ids.size(),
                         Quoted(reference), JoinAlternatives(ids));
}

Status ScheduleClient::Pause(const std::string& name) {
  return connection_->Call("POST", Format("/v1/{}:pause", name), "{}").status();
}

Status ScheduleClient::Resume(const std::string& name, bool catch_up) {
  return connection_->Call("POST", Format("/v1/{}:resume", name), DumpJson({{"catchUp", catch_up}}))
      .status();
}

Status ScheduleClient::Delete(const std::string& name) {
  return connection_->Call("DELETE", "/v1/" + name).status();
}

}  // namespace shunter::client
