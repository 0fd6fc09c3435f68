#pragma once

#include <string>

#include "api/auth/named_tokens.h"
#include "api/schedule/cron.h"
#include "base/controller.h"
#include "google/cloud/aiplatform/v1/schedule.pb.h"
#include "services/pipelines/pipeline_service.h"
#include "services/schedules/submitters.h"

namespace shunter::schedules {

// The other parts of the service that schedules use.
struct Parts {
  store::Store* store;
  const pipelines::PipelineService* pipelines;
  const jobs::JobSecrets* secrets;
  auth::NamedTokens members;
  // In a backup, the schedules up to this position in the store start nothing.
  int64_t last_held = 0;
};

// Starts one schedule's runs. A run is stored in the same commit as the schedule's step past it, so
// it starts once whenever the service crashes. Nothing of the schedule is kept in memory.
class LiveSchedule final : public Controller::Resource {
 public:
  LiveSchedule(const Parts* parts, std::string name, const Controller::Waker& wake);

  StatusOr<std::optional<Nanos>> Reconcile() override;

 private:
  Status StartRun(const schedule::Cron& cron, Nanos time, vertex::Schedule& schedule) const;
  Status Save(const vertex::Schedule& schedule) const;

  const Parts* parts_;
  const Submitters submitters_;
  const std::string name_;
  const pipelines::RunEvents::Subscription on_run_;
};

}  // namespace shunter::schedules
