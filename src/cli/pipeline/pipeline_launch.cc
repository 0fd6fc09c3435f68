#include "cli/pipeline/pipeline_launch.h"

#include <re2/re2.h>

#include "api/pipeline/labels.h"
#include "api/resource/names.h"
#include "base/file.h"
#include "cli/launch/drafts.h"
#include "cli/pipeline/run_following.h"
#include "cli/terminal.h"
#include "cli/views/following.h"
#include "client/google_connection.h"
#include "client/pipeline_client.h"

namespace shunter::cli {
namespace {

std::string RootOf(const Json& job) {
  return JsonString(JsonField(job, "runtimeConfig"), "gcsOutputDirectory");
}

Status ChooseRoot(Context& context, const LaunchFlags& flags, pipeline::PipelineFile& file) {
  std::string root = flags.job.output;
  if (root.empty() && flags.staging.empty()) root = RootOf(file.job);
  if (root.empty() && flags.staging.empty()) root = file.pipeline.default_root;
  if (root.empty()) {
    ASSIGN_OR_RETURN(const std::string staging, StagingFolder(context, flags));
    root = staging + "/pipelines";
  }
  if (!root.starts_with("gs://") || !resource::ParseObjectUri(root).ok()) {
    return InvalidArgument(
        "The pipeline's root is {}. Give one in a bucket, with --output gs://...", Quoted(root));
  }
  file.job["runtimeConfig"]["gcsOutputDirectory"] = root;
  return OkStatus();
}

StatusOr<int> SubmitRun(Context& context, const std::string& parent, const Json& job,
                        const std::string& experiment, Attention attention) {
  const std::string path = client::PipelineClient::PathForNewRun(parent, job);
  if (context.Flags().dry_run) {
    if (context.IsVertex()) Notice("POST " + client::GoogleUrl(path));
    RETURN_IF_ERROR(Print(DumpJson(job, 2)));
    return kExitSuccess;
  }
  ASSIGN_OR_RETURN(client::Connection * connection, context.Connect());
  if (context.IsVertex()) RETURN_IF_ERROR(ApproveRun(context, parent, job));
  const bool follows = attention != Attention::kLeave;
  if (follows) CatchInterrupts();
  const client::JobClient jobs(connection, parent);
  client::PipelineClient runs(jobs);
  ASSIGN_OR_RETURN(const spec::AnyJob run, runs.Create(path, job));
  const std::string& name = run.common.name();
  if (follows) Notice(Printable(Format("Submitted {}, with its output in {}", name, RootOf(job))));
  if (context.IsVertex() || follows) ShowConsoleLink(context, name);
  if (const Status added = experiment.empty() ? OkStatus() : runs.AddToExperiment(name, experiment);
      !added.ok()) {
    Warning(Format("The run is not in the experiment {}. {}", experiment, MessageOf(added)));
  }
  if (follows) return FollowRun(context, run, attention == Attention::kFollowQuietly);
  RETURN_IF_ERROR(context.Flags().json ? PrintRunJson(jobs, run) : Print(name));
  return kExitSuccess;
}

}  // namespace

Status ApproveRun(Context& context, const std::string& parent, const Json& job,
                  const std::vector<Strings>& more) {
  std::vector<Strings> rows = {
      {"place", parent}, {"display name", JsonString(job, "displayName")}, {"output", RootOf(job)}};
  DescribeParameters(job, rows);
  rows.insert(rows.end(), more.begin(), more.end());
  return ApproveAtVertex(context, rows, job);
}

StatusOr<Json> PreparedRun(Context& context, pipeline::PipelineFile file, const LaunchFlags& launch,
                           const PipelineFlags& flags) {
  RETURN_IF_ERROR(flags.ApplyTo(file));
  RETURN_IF_ERROR(CheckRunInputs(file, /*may_lack=*/false));
  RETURN_IF_ERROR(ChooseRoot(context, launch, file));
  if (!launch.job.name.empty()) file.job["displayName"] = launch.job.name;
  if (!file.job.contains("displayName")) file.job["displayName"] = file.pipeline.name;
  return std::move(file.job);
}

StatusOr<int> LaunchPipeline(Context& context, pipeline::PipelineFile file,
                             const LaunchFlags& launch, const PipelineFlags& flags,
                             Attention attention) {
  static const RE2 kExperimentId("([a-z0-9][a-z0-9-]{0,127})?");
  if (context.Flags().command)
    return InvalidArgument("A pipeline takes no arguments after --. Use --param NAME=VALUE.");
  if (!RE2::FullMatch(flags.experiment, kExperimentId)) {
    return InvalidArgument("--experiment is {}. Use lower-case letters, digits and hyphens.",
                           Quoted(flags.experiment));
  }
  ShowDiagnostics(file.diagnostics, launch.sources.front(), /*with_notices=*/false);
  if (spec::HasErrors(file.diagnostics)) return kExitRefused;
  ASSIGN_OR_RETURN(const Json job, PreparedRun(context, std::move(file), launch, flags));
  ASSIGN_OR_RETURN(const std::string parent, context.Parent());
  return SubmitRun(context, parent, job, flags.experiment, attention);
}

StatusOr<int> RetryRun(Context& context, const spec::AnyJob& run, bool resume,
                       Attention attention) {
  const std::string& name = run.common.name();
  ASSIGN_OR_RETURN(const client::JobClient jobs, context.Jobs());
  ASSIGN_OR_RETURN(Json job, client::PipelineClient(jobs).GetAsRequest(run));
  // Vertex has only the cache, which the spec turns on or off.
  if (resume && !context.IsVertex())
    job["labels"][std::string(pipeline::kResumesLabel)] = BaseName(name);
  return SubmitRun(context, resource::ParentNameOf(name), job, "", attention);
}

}  // namespace shunter::cli
