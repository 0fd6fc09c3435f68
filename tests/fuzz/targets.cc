#include "fuzz/targets.h"

#include <array>
#include <cstdlib>

#include "base/status.h"

namespace shunter::fuzz {

std::span<const Target> Targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {.name = "batch_input", .run = BatchInput},
      {.name = "cron_line", .run = CronLine},
      {.name = "event_file", .run = EventFile},
      {.name = "exchange_frames", .run = ExchangeFrames},
      {.name = "filter", .run = Filter},
      {.name = "job_file", .run = JobFile},
      {.name = "link_frames", .run = LinkFrames},
      {.name = "log_query", .run = LogQuery},
      {.name = "pipeline_condition", .run = PipelineCondition},
      {.name = "pipeline_placeholders", .run = PipelinePlaceholders},
      {.name = "pipeline_spec", .run = PipelineSpec},
      {.name = "recovery_accounts", .run = RecoveryAccounts},
      {.name = "reducer_frames", .run = ReducerFrames},
      {.name = "replica_output", .run = ReplicaOutput},
      {.name = "routes", .run = Routes},
      {.name = "search_space", .run = SearchSpace},
      {.name = "settings", .run = Settings},
      {.name = "text", .run = Text},
      {.name = "uploads", .run = Uploads},
      {.name = "websocket_frames", .run = WebSocketFrames},
  });
  return kTargets;
}

void Require(bool holds, std::string_view claim) {
  if (holds) return;
  LogIfError(Internal("It does not hold that {}.", claim));
  std::abort();
}

}  // namespace shunter::fuzz
