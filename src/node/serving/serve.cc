#include "node/serving/serve.h"

#include <csignal>

#include "base/process.h"
#include "node/serving/batch_run.h"
#include "node/serving/endpoint_run.h"
#include "node/wrapped_command.h"

namespace shunter::serving {

bool IsServer(const node::Replica& replica) { return replica.environment.contains(kPlanVariable); }

Strings WithFeeder(const std::string& program, const Strings& command) {
  return node::Wrap({program, "serve"}, command);
}

StatusOr<int> Serve(const Strings& arguments) {
  if (arguments.size() < 2) return InvalidArgument("There is no command to run.");
  // Threads use it until the program has ended.
  static Plan plan;
  ASSIGN_OR_RETURN(plan, ParseJsonAs<Plan>(GetEnv(kPlanVariable)));
  if (!plan.notice.empty()) Tell(plan.notice);
  ASSIGN_OR_RETURN(ModelServer server,
                   ModelServer::Prepare(&plan, {arguments.begin() + 1, arguments.end()}));
  const Status end = plan.batch.inputs.empty()
                         ? RunEndpoint(plan, std::make_shared<ModelServer>(std::move(server)))
                         : RunBatch(plan, server);
  if (absl::IsCancelled(end)) return 128 + SIGTERM;
  RETURN_IF_ERROR(end);
  return 0;
}

}  // namespace shunter::serving
