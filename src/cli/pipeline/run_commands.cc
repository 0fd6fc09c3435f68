#include "cli/pipeline/run_commands.h"

#include <set>

#include "api/pipeline/names.h"
#include "api/spec/owners.h"
#include "base/file.h"
#include "cli/pipeline/run_following.h"
#include "cli/pipeline/run_tree.h"
#include "cli/storage/storage_paths.h"
#include "cli/terminal.h"
#include "cli/views/job_view.h"
#include "client/google_connection.h"

namespace shunter::cli {
namespace {

bool IsCalled(const client::RunTask& task, const std::string& name) {
  return task.IsLeaf() &&
         (name.empty() || name == task.unique_name || name == task.key || name == task.name);
}

// Says why the tasks of that name have shown no log.
Status ExplainNoLog(const client::PipelineRun& run, const std::string& name) {
  std::set<std::string> names;
  for (const auto& [id, task] : run.tasks) {
    if (task.IsLeaf()) names.insert(task.name);
    if (!IsCalled(task, name)) continue;
    Notice(Printable(Format("There is no log: {} is {}, with no job of its own.", task.unique_name,
                            StatusOfTask(task, NowNanos()))));
    return OkStatus();
  }
  if (name.empty()) return OkStatus();
  return InvalidArgument("The run has no task {}. {}", Quoted(name),
                         Printable(pipeline::Suggest(name, {names.begin(), names.end()})));
}

// Another's pipeline must not choose where files go.
std::string AsFileName(const std::string& name) {
  return Printable(ReplaceAll(name.starts_with('.') ? "_" + name : name, "/", "_"));
}

// Says whether there was anything to copy. Metrics, for one, are only metadata.
StatusOr<bool> DownloadArtifact(client::StorageClient& storage, const std::string& uri,
                                const std::string& folder, bool dry_run) {
  if (!IsObjectUri(uri)) return false;
  const Status found = Expand(storage, uri, /*recursive=*/true).status();
  if (absl::IsNotFound(found)) return false;
  RETURN_IF_ERROR(CopyPaths(storage, {uri, folder}, /*recursive=*/true, dry_run));
  return true;
}

}  // namespace

Status DescribeRun(Context& context, client::JobClient& jobs, const spec::AnyJob& summary) {
  client::PipelineClient runs(jobs);
  if (context.Flags().json) return PrintRunJson(jobs, summary);
  ASSIGN_OR_RETURN(const Json whole, runs.Get(summary.common.name()));
  ASSIGN_OR_RETURN(const client::PipelineRun run, runs.Read(summary));
  const vertex::CustomJob& job = run.summary.common;
  std::vector<Strings> rows = {{"name", job.name()},
                               {"display name", job.display_name()},
                               {"state", spec::StateName(job.state())},
                               {"created", TimeOf(job.create_time())}};
  if (const std::string owner = spec::OwnerOf(job); !owner.empty())
    rows.push_back({"owner", owner});
  if (job.has_start_time()) rows.push_back({"ran for", RunningTimeOf(job)});
  if (whole.contains("scheduleName"))
    rows.push_back({"schedule", JsonString(whole, "scheduleName")});
  if (context.IsVertex()) rows.push_back({"console", client::ConsoleLink(job.name())});
  rows.push_back({"output", JsonString(JsonField(whole, "runtimeConfig"), "gcsOutputDirectory")});
  DescribeWork(job, rows);
  DescribeParameters(whole, rows);
  DescribeResults(run, rows);
  rows.push_back({"tasks", CountTasks(run)});
  RETURN_IF_ERROR(PrintTable(rows));
  RETURN_IF_ERROR(Print("\n" + Join(TreeLines(run, NowNanos()), "\n")));
  return job.has_error() ? Print("\n" + job.error().message()) : OkStatus();
}

Status ExportRun(const client::JobClient& jobs, const spec::AnyJob& summary) {
  ASSIGN_OR_RETURN(const Json request, client::PipelineClient(jobs).GetAsRequest(summary));
  return Print(DumpJson(request, 2));
}

Status ForEachJobOfRun(client::JobClient& jobs, const spec::AnyJob& summary,
                       const std::string& task_name, bool follow, const JobShower& show) {
  client::PipelineRun run{.summary = summary};
  std::set<std::string> shown;
  const auto take = [&](const std::vector<int64_t>& changed) -> Status {
    for (const int64_t id : changed) {
      const client::RunTask& task = run.tasks.at(id);
      for (const std::string& name : task.jobs) {
        if (!IsCalled(task, task_name) || !shown.insert(name).second) continue;
        // A step such as a model's upload has no log.
        const StatusOr<spec::AnyJob> job = jobs.Find(name);
        RETURN_IF_ERROR(job.ok() ? show(task, *job) : UnlessNotFound(job.status()));
      }
    }
    return OkStatus();
  };
  RETURN_IF_ERROR(
      client::PipelineClient(jobs).Watch(run, {.follow = follow, .on_notice = Notice}, take));
  return shown.empty() ? ExplainNoLog(run, task_name) : OkStatus();
}

Status DownloadRun(client::JobClient& jobs, const spec::AnyJob& summary, const std::string& folder,
                   bool dry_run) {
  ASSIGN_OR_RETURN(const client::PipelineRun run, client::PipelineClient(jobs).Read(summary));
  client::StorageClient storage(&jobs.Api());
  // With `./`, no folder's name passes for a bucket's or for standard output.
  const std::string top = AsPrefix(folder.starts_with('/') ? folder : "./" + folder);
  int64_t count = 0;
  for (const auto& [id, task] : run.tasks) {
    if (task.kind != client::RunTask::Kind::kWork) continue;
    for (const auto& [key, uris] : task.artifacts) {
      for (const std::string& uri : uris) {
        ASSIGN_OR_RETURN(
            const bool copied,
            DownloadArtifact(storage, uri, top + AsFileName(task.unique_name) + "/", dry_run));
        count += copied ? 1 : 0;
      }
    }
  }
  const std::string id = BaseName(summary.common.name());
  if (count == 0) return NotFound("No task of run {} has written an artifact.", id);
  if (!dry_run) Notice(Printable(Format("The artifacts of run {} are in {}.", id, folder)));
  return OkStatus();
}

}  // namespace shunter::cli
