#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/launch/drafts.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

struct CheckFlags {
  Strings files;
  JobFlags job;
};

Json ReportOf(const std::string& file, const spec::JobDraft& draft) {
  Json report = {{"file", file},
                 {"valid", !spec::HasErrors(draft.diagnostics)},
                 {"diagnostics", Json::array()}};
  for (const spec::Diagnostic& diagnostic : draft.diagnostics) {
    report["diagnostics"].push_back({{"severity", spec::SeverityName(diagnostic.severity)},
                                     {"line", diagnostic.line},
                                     {"field", diagnostic.path},
                                     {"message", diagnostic.message}});
  }
  if (report["valid"] == true) report["job"] = ParseJsonObject(draft.job.ToJson()).value_or(Json());
  return report;
}

StatusOr<int> Check(Context& context, const CheckFlags& flags) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  Json reports = Json::array();
  bool all_valid = true;
  for (const std::string& file : flags.files) {
    const StatusOr<spec::JobDraft> read = CheckedDraft(file, flags.job, *config);
    const spec::JobDraft draft =
        read.value_or(spec::JobDraft{.diagnostics = {{.message = MessageOf(read.status())}}});
    const bool valid = !spec::HasErrors(draft.diagnostics);
    all_valid = all_valid && valid;
    if (context.Flags().json) {
      reports.push_back(ReportOf(file, draft));
      continue;
    }
    ShowDiagnostics(draft, file, /*with_notices=*/true);
    if (valid) RETURN_IF_ERROR(Print(file + ": ok"));
  }
  if (context.Flags().json) RETURN_IF_ERROR(Print(DumpJson(reports, 2)));
  return all_valid ? kExitSuccess : kExitRefused;
}

}  // namespace

void AddCheckCommand(const Command& top) {
  const Command command = top.Subcommand("check", "Find every mistake in job files, offline");
  auto flags = std::make_shared<CheckFlags>();
  command.Add("FILE", flags->files, "Job files, in YAML or JSON");
  flags->job.DeclareOn(command);
  command.Runs([flags](Context& context) { return Check(context, *flags); });
}

}  // namespace shunter::cli
