#pragma once

#include <string>
#include <vector>

#include "api/spec/job_shape.h"
#include "client/connection.h"
#include "google/cloud/aiplatform/v1/schedule.pb.h"

namespace shunter::client {

// The schedules of one project and region.
class ScheduleClient {
 public:
  ScheduleClient(Connection* connection, std::string parent)
      : connection_(connection), parent_(std::move(parent)) {}

  StatusOr<vertex::Schedule> Create(const Json& schedule);
  // Newest first.
  StatusOr<std::vector<vertex::Schedule>> List(const std::string& filter = "");
  // By its resource name, its id, or a display name that only one unfinished schedule has.
  StatusOr<vertex::Schedule> Find(const std::string& reference);
  Status Pause(const std::string& name);
  Status Resume(const std::string& name, bool catch_up);
  Status Delete(const std::string& name);

 private:
  Connection* connection_;
  std::string parent_;
};

}  // namespace shunter::client
