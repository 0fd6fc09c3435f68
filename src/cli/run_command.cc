#include <algorithm>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/job_flags.h"
#include "cli/job_view.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

struct RunFlags {
  Strings files;
  JobFlags job;
  bool quiet = false;
};

StatusOr<spec::JobDraft> DraftOf(Context& context, const RunFlags& flags) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  const std::optional<Strings>& command = context.Flags().command;
  if (command && flags.files.empty()) return DraftFromCommand(*command, flags.job, *config);
  if (!command && flags.files.size() == 1) return DraftFromFile(flags.files[0], flags.job, *config);
  return InvalidArgument(
      "Give one job file, or a whole command after --, as in `shunter run -- python3 train.py`.");
}

// In an image a relative path names one of the image's files. On `host` people expect their own.
void WarnOfRelativeScripts(const vertex::CustomJob& job) {
  for (const vertex::WorkerPoolSpec& pool : job.job_spec().worker_pool_specs()) {
    if (std::ranges::count(spec::EnvOf(pool), spec::kWorkingFolderVariable, &vertex::EnvVar::name) >
        0)
      continue;
    for (const std::string& word : spec::CommandOf(pool)) {
      const bool script = word.ends_with(".py") || word.ends_with(".sh");
      if (!script || word.starts_with('/') || !Exists(word)) continue;
      return Warning(
          Format("{} is in this folder, but replicas start in an empty one. Add --env {}=\"$PWD\" "
                 "to start them here.",
                 word, spec::kWorkingFolderVariable));
    }
  }
}

StatusOr<int> Run(Context& context, const RunFlags& flags, bool follow) {
  ASSIGN_OR_RETURN(const spec::JobDraft draft, DraftOf(context, flags));
  ShowDiagnostics(draft, flags.files.empty() ? "the job" : flags.files[0], /*with_notices=*/false);
  if (spec::HasErrors(draft.diagnostics)) return kExitRefused;
  WarnOfRelativeScripts(draft.job.common);
  if (context.Flags().dry_run) {
    RETURN_IF_ERROR(PrintJobJson(draft.job));
    return kExitSuccess;
  }
  return follow ? SubmitAndFollow(context, draft.job, flags.quiet)
                : SubmitAndLeave(context, draft.job);
}

void Add(const Command& command, bool follow) {
  auto flags = std::make_shared<RunFlags>();
  command.Optional("FILE", flags->files, "A job file, in YAML or JSON; or give `-- COMMAND...`");
  flags->job.DeclareOn(command);
  if (follow) command.Add("-q,--quiet", flags->quiet, "Leave out what the replicas print");
  command.Runs([flags, follow](Context& context) { return Run(context, *flags, follow); });
}

}  // namespace

void AddRunCommands(const Command& top) {
  Add(top.Subcommand("run", "Run a job file or a command, and follow its logs"), /*follow=*/true);
  Add(top.Subcommand("submit", "As run, but print the job's name and return"), /*follow=*/false);
}

}  // namespace shunter::cli
