#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "cli/views/queue_view.h"

namespace shunter::cli {
namespace {

StatusOr<int> ShowQueue(Context& context, const std::optional<int64_t>& limit) {
  constexpr int64_t kWaitingShown = 50;
  if (context.IsVertex())
    return InvalidArgument("Vertex shows no queue. `shunter jobs list` shows which jobs wait.");
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  // A program that reads JSON expects all of them.
  const int64_t most = limit.value_or(context.Flags().json ? INT32_MAX : kWaitingShown);
  ASSIGN_OR_RETURN(const Json queue,
                   connection->Call("POST", "/shunter/v1/queue", DumpJson({{"limit", most}})));
  RETURN_IF_ERROR(context.Flags().json ? Print(DumpJson(queue, 2)) : PrintQueue(queue));
  if (!limit && JsonInt(queue, "waitingCount") > most)
    Notice(Format("These are the first {} that wait; --limit shows more.", most));
  return kExitSuccess;
}

}  // namespace

void AddQueueCommand(const Command& top) {
  const Command command = top.Subcommand("queue", "Show who holds which GPUs, who waits, and why");
  auto limit = std::make_shared<std::optional<int64_t>>();
  command.Add("--limit", *limit, 0, "Show at most so many waiting jobs");
  command.Runs([limit](Context& context) { return ShowQueue(context, *limit); });
}

}  // namespace shunter::cli
