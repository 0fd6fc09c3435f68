#include "cli/commands/commands.h"
#include "cli/context.h"
#include "cli/launch/drafts.h"
#include "cli/pipeline/pipeline_flags.h"
#include "cli/terminal.h"

namespace shunter::cli {
namespace {

struct CheckFlags {
  Strings files;
  JobFlags job;
  PipelineFlags pipeline;
};

struct CheckedFile {
  spec::Diagnostics diagnostics;
  // What would be sent.
  Json job;
};

StatusOr<CheckedFile> CheckFile(const std::string& path, const CheckFlags& flags,
                                const Strings& given, const Config& config) {
  std::optional<pipeline::PipelineFile> file = ReadIfPipeline(path);
  if (!file) {
    RETURN_IF_ERROR(CheckFlagsSuitJob(given));
    ASSIGN_OR_RETURN(const spec::JobDraft draft, CheckedDraft(path, flags.job, config));
    return CheckedFile{.diagnostics = draft.diagnostics,
                       .job = ParseJsonObject(draft.job.ToJson()).value_or(Json())};
  }
  RETURN_IF_ERROR(CheckFlagsSuitPipeline(given));
  if (!spec::HasErrors(file->diagnostics)) {
    RETURN_IF_ERROR(flags.pipeline.ApplyTo(*file));
    RETURN_IF_ERROR(CheckRunInputs(*file, /*may_lack=*/true));
  }
  return CheckedFile{.diagnostics = std::move(file->diagnostics), .job = std::move(file->job)};
}

Json ReportOf(const std::string& file, const CheckedFile& checked) {
  Json report = {{"file", file},
                 {"valid", !spec::HasErrors(checked.diagnostics)},
                 {"diagnostics", Json::array()}};
  for (const spec::Diagnostic& diagnostic : checked.diagnostics) {
    report["diagnostics"].push_back({{"severity", spec::SeverityName(diagnostic.severity)},
                                     {"line", diagnostic.line},
                                     {"field", diagnostic.path},
                                     {"message", diagnostic.message}});
  }
  if (report["valid"] == true) report["job"] = checked.job;
  return report;
}

StatusOr<int> Check(Context& context, const CheckFlags& flags, const Strings& given) {
  ASSIGN_OR_RETURN(const Config* config, context.Settings());
  Json reports = Json::array();
  bool all_valid = true;
  for (const std::string& file : flags.files) {
    const StatusOr<CheckedFile> read = CheckFile(file, flags, given, *config);
    const CheckedFile checked =
        read.value_or(CheckedFile{.diagnostics = {{.message = MessageOf(read.status())}}});
    const bool valid = !spec::HasErrors(checked.diagnostics);
    all_valid = all_valid && valid;
    if (context.Flags().json) {
      reports.push_back(ReportOf(file, checked));
      continue;
    }
    ShowDiagnostics(checked.diagnostics, file, /*with_notices=*/true);
    if (valid) RETURN_IF_ERROR(Print(file + ": ok"));
  }
  if (context.Flags().json) RETURN_IF_ERROR(Print(DumpJson(reports, 2)));
  return all_valid ? kExitSuccess : kExitRefused;
}

}  // namespace

void AddCheckCommand(const Command& top) {
  const Command command =
      top.Subcommand("check", "Find every mistake in job files and pipelines, offline");
  auto flags = std::make_shared<CheckFlags>();
  command.Add("FILE", flags->files, "Job files or compiled pipelines, in YAML or JSON");
  flags->job.DeclareOn(command);
  flags->pipeline.DeclareOn(command, /*for_run=*/false);
  command.RunsWithGiven(
      [flags](Context& context, const Strings& given) { return Check(context, *flags, given); });
}

}  // namespace shunter::cli
