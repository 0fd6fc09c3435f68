#include "api/spec/legacy_job.h"
#include "api/spec/ml_engine_rules.h"
#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/launch/drafts.h"
#include "cli/terminal.h"
#include "cli/views/job_view.h"

namespace shunter::cli {
namespace {

struct ConvertFlags {
  std::string file;
  JobFlags job;
};

StatusOr<int> Convert(Context& context, const ConvertFlags& flags) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  ASSIGN_OR_RETURN(spec::JobDraft draft, CheckedDraft(flags.file, flags.job, *config));
  ShowDiagnostics(draft.diagnostics, flags.file, /*with_notices=*/true);
  if (spec::HasErrors(draft.diagnostics)) return kExitRefused;
  RETURN_IF_ERROR(spec::RefuseResumingOnVertex(draft));
  for (const std::string& difference : spec::DropMlEngineRules(draft.job)) Warning(difference);
  if (!draft.region.empty())
    Notice(Format("A Vertex file names no region. Run it with --region {}.", draft.region));
  RETURN_IF_ERROR(PrintJobFile(draft.job, context.Flags().json));
  return kExitSuccess;
}

}  // namespace

void AddConvertCommand(const Command& top) {
  const Command command =
      top.Subcommand("convert", "Print a legacy ML Engine file as a Vertex one");
  auto flags = std::make_shared<ConvertFlags>();
  command.Add("FILE", flags->file, "A file with trainingInput, in YAML or JSON");
  flags->job.DeclareOn(command);
  command.Runs([flags](Context& context) { return Convert(context, *flags); });
}

}  // namespace shunter::cli
