#pragma once

#include <string>

#include "api/rpc/method_table.h"
#include "base/controller.h"
#include "google/cloud/aiplatform/v1/schedule_service.pb.h"
#include "services/schedules/live_schedule.h"

namespace shunter::schedules {

// Vertex's ScheduleService. Thread-safe.
class ScheduleService {
 public:
  explicit ScheduleService(Parts parts);

  // It follows the active schedules.
  Controller& Active() { return active_; }
  void AddMethods(rpc::MethodTable& methods);

 private:
  StatusOr<vertex::Schedule> Create(const rpc::Caller& caller,
                                    const vertex::CreateScheduleRequest& request);
  StatusOr<vertex::Schedule> Update(const rpc::Caller& caller,
                                    const vertex::UpdateScheduleRequest& request);
  StatusOr<google::protobuf::Empty> Pause(const std::string& name);
  StatusOr<google::protobuf::Empty> Resume(const std::string& name, bool catch_up);
  StatusOr<google::longrunning::Operation> Delete(const std::string& name);

  // Calls `change` with the stored schedule, while none of its runs is being started.
  Status Change(const std::string& name, const std::function<Status(vertex::Schedule&)>& change);
  // Stores it, and with it whose runs it starts if that is given.
  Status Save(vertex::Schedule& schedule,
              const std::optional<pipelines::Submitter>& submitter = std::nullopt) const;

  const Parts parts_;
  const Submitters submitters_;
  Controller active_;
};

}  // namespace shunter::schedules
