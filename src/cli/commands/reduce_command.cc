#include <optional>

#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/terminal.h"
#include "node/programs.h"
#include "reduce/error.h"
#include "reduce/serve.h"

namespace shunter::cli {
namespace {

struct ReduceFlags {
  std::string listen;
  std::optional<int64_t> threads;
  std::string export_folder;
};

StatusOr<int> ExportReducerFiles(const std::string& folder) {
  RETURN_IF_ERROR(node::WriteReductionFiles(folder));
  Notice(Format("Wrote the reducer, its library and header, and the NCCL plugin to {}.", folder));
  return kExitSuccess;
}

StatusOr<int> Reduce(const ReduceFlags& flags) {
  if (flags.listen.empty() == flags.export_folder.empty())
    return InvalidArgument("Give either --listen ADDRESS:PORT or --export DIR.");
  if (flags.listen.empty()) return ExportReducerFiles(flags.export_folder);
  try {
    reduce::Serve(flags.listen,
                  static_cast<int>(std::min<int64_t>(flags.threads.value_or(0), INT_MAX)));
  } catch (const reduce::Error& error) {
    return Status(error.IsInvalid() ? StatusCode::kInvalidArgument : StatusCode::kUnavailable,
                  error.what());
  }
  return kExitSuccess;
}

}  // namespace

void AddReduceCommand(const Command& top) {
  const auto flags = std::make_shared<ReduceFlags>();
  const Command command = top.Subcommand("reduce", "Run a reduction server in the foreground");
  command.Add("--listen", flags->listen, "Where workers reach it", "ADDRESS:PORT");
  command.Add("--threads", flags->threads, 1, "Threads that sum (default: one for each core)");
  command.Add("--export", flags->export_folder,
              "Instead, write out the static reducer, the C library and the NCCL plugin", "DIR");
  command.Runs([flags](Context&) { return Reduce(*flags); });
}

}  // namespace shunter::cli
