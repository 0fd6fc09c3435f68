#include "client/pipeline_run.h"

#include <set>

#include "base/file.h"
#include "client/connection.h"

namespace shunter::client {
namespace {

Nanos TimeIn(const Json& object, const std::string& key) {
  return ParseTimestamp(JsonString(object, key)).value_or(0);
}

// The fields that both forms of a task have.
RunTask CommonPartOf(const Json& task, const Json& artifacts) {
  RunTask result{.name = JsonString(task, "taskName"),
                 .state = JsonString(task, "state"),
                 .error = JsonString(JsonField(task, "error"), "message"),
                 .start = TimeIn(task, "startTime"),
                 .end = TimeIn(task, "endTime")};
  for (const auto& [key, list] : artifacts.items()) {
    for (const Json& artifact : JsonField(list, "artifacts"))
      result.artifacts[key].push_back(JsonString(artifact, "uri"));
  }
  return result;
}

Strings JobsOfTries(const Json& failed, const std::string& last) {
  Strings jobs;
  for (const Json& job : failed) {
    if (job.is_string() && job != last) jobs.push_back(job.get<std::string>());
  }
  if (!last.empty()) jobs.push_back(last);
  return jobs;
}

RunTask TaskOfDetail(const Json& detail) {
  RunTask task = CommonPartOf(detail, JsonField(detail, "outputs"));
  task.id = JsonInt(detail, "taskId");
  task.parent = JsonInt(detail, "parentTaskId");
  task.unique_name = JsonString(detail, "taskUniqueName");
  if (task.unique_name.empty()) task.unique_name = task.name;
  const Json& container = JsonField(JsonField(detail, "executorDetail"), "containerDetail");
  task.jobs = JobsOfTries(JsonField(container, "failedMainJobs"), JsonString(container, "mainJob"));
  const Json& execution = JsonField(detail, "execution");
  if (Contains(JsonString(execution, "schemaTitle"), "Importer"))
    task.kind = RunTask::Kind::kImporter;
  for (const auto& [key, value] : JsonField(execution, "metadata").items()) {
    if (std::string_view name = key; ConsumePrefix(name, "output:"))
      task.parameters[std::string(name)] = value;
  }
  return task;
}

}  // namespace

bool RunTask::HasEnded() const {
  return state == "SUCCEEDED" || state == "FAILED" || state == "CANCELLED" || state == "SKIPPED" ||
         state == "NOT_TRIGGERED";
}

bool PipelineRun::Put(RunTask task) {
  const auto [place, is_new] = tasks.try_emplace(task.id);
  RunTask& known = place->second;
  const bool changed = known.state != task.state || known.jobs.size() != task.jobs.size();
  if (is_new) {
    const bool has_parent = task.parent != task.id && tasks.contains(task.parent);
    (has_parent ? tasks.at(task.parent).children : roots).push_back(task.id);
  }
  task.children = std::move(known.children);
  known = std::move(task);
  return changed;
}

std::optional<int64_t> PipelineRun::TakeTask(const Json& task) {
  using enum RunTask::Kind;
  static const std::map<std::string, RunTask::Kind> kKinds = {
      {"IMPORTER", kImporter}, {"GROUP", kGroup}, {"LOOP", kLoop}, {"ITERATION", kIteration}};
  const Json& outputs = JsonField(task, "outputs");
  RunTask news = CommonPartOf(task, JsonField(outputs, "artifacts"));
  const int64_t id = news.id = JsonInt(task, "id");
  news.parent = JsonInt(task, "parentId");
  if (const auto kind = kKinds.find(JsonString(task, "kind")); kind != kKinds.end())
    news.kind = kind->second;
  news.key = JsonString(task, "key");
  news.unique_name = JsonString(task, "uniqueName");
  news.index = JsonInt(task, "index");
  news.item_count = JsonInt(task, "itemCount");
  news.jobs = JobsOfTries(JsonField(task, "failedJobs"), JsonString(task, "job"));
  for (const Json& notice : JsonField(task, "notices")) {
    if (notice.is_string()) news.notices.push_back(notice.get<std::string>());
  }
  news.parameters = JsonField(outputs, "parameters");
  return Put(std::move(news)) ? std::optional(id) : std::nullopt;
}

std::vector<int64_t> PipelineRun::TakeDetails(const Json& details) {
  // They come in no order, and a parent must be put before its children.
  std::multimap<int64_t, RunTask> by_parent;
  std::set<int64_t> ids;
  for (const Json& detail : details) {
    RunTask task = TaskOfDetail(detail);
    if (ids.insert(task.id).second) by_parent.emplace(task.parent, std::move(task));
  }
  std::vector<RunTask*> order;
  for (auto& [parent, task] : by_parent) {
    if (!ids.contains(parent)) order.push_back(&task);
  }
  std::vector<int64_t> changed;
  for (size_t next = 0; next < order.size(); ++next) {
    RunTask& task = *order[next];
    for (auto [child, end] = by_parent.equal_range(task.id); child != end; ++child) {
      task.kind = RunTask::Kind::kGroup;
      order.push_back(&child->second);
    }
    if (Put(task)) changed.push_back(task.id);
  }
  return changed;
}

bool IsPipelineRun(const spec::AnyJob& job) {
  return BaseName(ParentOf(job.common.name())) == kPipelineJobs;
}

StatusOr<spec::AnyJob> SummaryOfRun(const Json& pipeline_job) {
  Json shared = {{"state", ReplaceAll(JsonString(pipeline_job, "state"), "PIPELINE_", "JOB_")}};
  for (const char* key : {"name", "displayName", "createTime", "startTime", "endTime", "updateTime",
                          "labels", "error"}) {
    if (pipeline_job.contains(key)) shared[key] = pipeline_job[key];
  }
  ASSIGN_OR_RETURN(auto job, MessageFrom<vertex::CustomJob>(shared));
  return spec::AnyJob{.common = std::move(job)};
}

}  // namespace shunter::client
