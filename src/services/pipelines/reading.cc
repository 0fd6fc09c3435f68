#include "services/pipelines/reading.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/file.h"
#include "services/pipelines/lineage.h"
#include "services/pipelines/records.h"

namespace shunter::pipelines {
namespace {

namespace pb = google::protobuf;

vertex::PipelineTaskDetail DetailOf(const PipelineTask& task) {
  vertex::PipelineTaskDetail detail;
  detail.set_task_id(task.id());
  detail.set_parent_task_id(task.parent_id());
  detail.set_task_name(task.task_name());
  detail.set_task_unique_name(task.unique_name());
  detail.set_state(task.state());
  *detail.mutable_pipeline_task_status() = task.history();
  *detail.mutable_create_time() = task.create_time();
  if (task.has_start_time()) *detail.mutable_start_time() = task.start_time();
  if (task.has_end_time()) *detail.mutable_end_time() = task.end_time();
  if (task.has_error()) *detail.mutable_error() = task.error();
  if (task.has_start_time() || !task.execution().empty())
    *detail.mutable_execution() = ExecutionOf(task);
  for (const auto& [key, list] : task.inputs().artifacts())
    *(*detail.mutable_inputs())[key].mutable_artifacts() = list.artifacts();
  for (const auto& [key, list] : task.outputs().artifacts())
    *(*detail.mutable_outputs())[key].mutable_artifacts() = list.artifacts();
  if (!task.job().empty() || !task.failed_jobs().empty()) {
    auto& container = *detail.mutable_executor_detail()->mutable_container_detail();
    container.set_main_job(task.job());
    *container.mutable_failed_main_jobs() = task.failed_jobs();
  }
  return detail;
}

Status AttachTasks(const store::Snapshot& snapshot, vertex::PipelineJob& job) {
  ASSIGN_OR_RETURN(const auto tasks, TasksOf(snapshot, job.name()));
  for (const PipelineTask& task : tasks)
    *job.mutable_job_detail()->add_task_details() = DetailOf(task);
  return OkStatus();
}

// The job keeps them as they first were, which is what shows once they are deleted.
void RefreshContexts(const store::Snapshot& snapshot, vertex::PipelineJobDetail& detail) {
  for (vertex::Context* context :
       {detail.mutable_pipeline_context(), detail.mutable_pipeline_run_context()}) {
    if (auto stored = snapshot.Get<vertex::Context>(context->name()); stored.ok())
      *context = *std::move(stored);
  }
}

std::string CamelCase(std::string_view name) {
  std::string camel;
  for (const std::string& word : Split(name, '_')) {
    const size_t start = camel.size();
    camel += word;
    if (start > 0 && !word.empty()) camel[start] = absl::ascii_toupper(camel[start]);
  }
  return camel;
}

// A spec's keys are in camelCase, and a mask's in either.
void CopyPath(const pb::Struct& from, std::string_view path, pb::Struct& to) {
  const auto [first, rest] = Cut(path, ".");
  auto found = from.fields().find(std::string(first));
  if (found == from.fields().end()) found = from.fields().find(CamelCase(first));
  if (found == from.fields().end()) return;
  if (rest.empty()) {
    (*to.mutable_fields())[found->first] = found->second;
  } else if (found->second.has_struct_value()) {
    CopyPath(found->second.struct_value(), rest,
             *(*to.mutable_fields())[found->first].mutable_struct_value());
  }
}

// Adds to the bare jobs of a list what its read mask asks for.
class ListedParts {
 public:
  // It leaves in `mask` only paths of fields.
  explicit ListedParts(pb::FieldMask& mask) {
    wants_all_ = mask.paths().empty() || std::ranges::count(mask.paths(), "*") > 0;
    for (std::string& path : *mask.mutable_paths()) {
      const auto [first, rest] = Cut(Trim(path), ".");
      const std::string field = CamelCase(first);
      wants_config_ |= field == "runtimeConfig";
      wants_detail_ |= field == "jobDetail";
      wants_tasks_ |= field == "jobDetail" && (rest.empty() || CamelCase(rest) == "taskDetails");
      if (field != "pipelineSpec") continue;
      spec_paths_.emplace_back(rest);
      path = "pipeline_spec";
    }
  }

  Status AddTo(const store::Snapshot& snapshot, vertex::PipelineJob& job) const {
    const auto is_in_bare_job = [](const std::string& path) {
      return CamelCase(Cut(path, ".").first) == "pipelineInfo";
    };
    if (wants_all_ || wants_config_ || !std::ranges::all_of(spec_paths_, is_in_bare_job))
      RETURN_IF_ERROR(AttachSpec(snapshot, job));
    if (!wants_all_ && std::ranges::count(spec_paths_, "") == 0) {
      pb::Struct kept;
      for (const std::string& path : spec_paths_) CopyPath(job.pipeline_spec(), path, kept);
      *job.mutable_pipeline_spec() = std::move(kept);
    }
    if (!wants_detail_) {
      job.clear_job_detail();
      return OkStatus();
    }
    RefreshContexts(snapshot, *job.mutable_job_detail());
    return wants_tasks_ ? AttachTasks(snapshot, job) : OkStatus();
  }

 private:
  bool wants_all_ = false;
  bool wants_config_ = false;
  bool wants_detail_ = false;
  bool wants_tasks_ = false;
  Strings spec_paths_;
};

std::string PipelineNameOf(const vertex::PipelineJob& job) {
  return job.job_detail().pipeline_context().display_name();
}

// Each is tested as if it were a job's display name, so that it has the same comparisons.
StatusOr<resource::Predicate> SpecialTerm(resource::FilterNode term) {
  if (term.path.size() != 1) return nullptr;
  const std::string field = CamelCase(term.path.front());
  std::function<std::string(const vertex::PipelineJob&)> value_of;
  if (field == "pipelineName") {
    value_of = PipelineNameOf;
  } else if (field == "pipelineJobUserId") {
    value_of = [](const vertex::PipelineJob& job) { return BaseName(job.name()); };
  } else if (const auto name = resource::ParseName(term.value);
             field == "scheduleName" && name.ok()) {
    term.value = name->Canonical();
    value_of = [](const vertex::PipelineJob& job) { return job.schedule_name(); };
  } else {
    return nullptr;
  }
  term.path = {"display_name"};
  ASSIGN_OR_RETURN(const auto test,
                   resource::CompileFilter(term, vertex::PipelineJob::descriptor()));
  return [test, value_of](const pb::Message& job) {
    vertex::PipelineJob stand_in;
    stand_in.set_display_name(value_of(static_cast<const vertex::PipelineJob&>(job)));
    return test(stand_in);
  };
}

}  // namespace

StatusOr<vertex::PipelineJob> GetWholeJob(store::Store& store, const std::string& name) {
  return store.ReadFor([&](const store::Snapshot& snapshot) -> StatusOr<vertex::PipelineJob> {
    ASSIGN_OR_RETURN(auto job, PipelineJobs().Get<vertex::PipelineJob>(snapshot, name));
    RefreshContexts(snapshot, *job.mutable_job_detail());
    for (const Status& attached : {AttachSpec(snapshot, job), AttachTasks(snapshot, job)}) {
      // Such a job has failed, and its error tells of the damage.
      if (!absl::IsDataLoss(attached)) RETURN_IF_ERROR(attached);
    }
    return job;
  });
}

StatusOr<vertex::ListPipelineJobsResponse> ListJobs(store::Store& store,
                                                    vertex::ListPipelineJobsRequest request) {
  ASSIGN_OR_RETURN(const store::Range range, PipelineJobs().RangeIn(store, request.parent()));
  const ListedParts parts(*request.mutable_read_mask());
  const auto assemble = [&](const store::Snapshot& snapshot, const pb::FieldMask& /*mask*/,
                            pb::Message& job) {
    return parts.AddTo(snapshot, static_cast<vertex::PipelineJob&>(job));
  };
  vertex::ListPipelineJobsResponse response;
  RETURN_IF_ERROR(store::List(store, range, request, response, assemble,
                              store::Assembly::kAfterFilter, {.test = SpecialTerm}));
  return response;
}

}  // namespace shunter::pipelines
