#pragma once

#include <vector>

#include "client/schedule_client.h"

// How schedules look on a terminal.
namespace shunter::cli {

Status PrintSchedules(const std::vector<vertex::Schedule>& schedules, bool json);
// `runs` are its latest pipeline jobs, in JSON.
Status PrintSchedule(const vertex::Schedule& schedule, const std::vector<Json>& runs);
// When its next run is due, or "" if none is.
std::string NextRunOf(const vertex::Schedule& schedule);

}  // namespace shunter::cli
