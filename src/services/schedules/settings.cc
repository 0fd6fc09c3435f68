#include "services/schedules/settings.h"

#include <google/protobuf/util/field_mask_util.h>

#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/schedule/cron.h"
#include "api/spec/check_job.h"

namespace shunter::schedules {
namespace {

using google::protobuf::util::FieldMaskUtil;
using vertex::Schedule;

const Strings& SettingNames() {
  static const Strings kNames = {"display_name",
                                 "cron",
                                 "create_pipeline_job_request",
                                 "create_notebook_execution_job_request",
                                 "start_time",
                                 "end_time",
                                 "max_run_count",
                                 "max_concurrent_run_count",
                                 "max_concurrent_active_run_count",
                                 "allow_queueing"};
  return kNames;
}

Strings NamesOfSetFields(const Schedule& schedule) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  Schedule::GetReflection()->ListFields(schedule, &fields);
  Strings names;
  for (const auto* field : fields) names.push_back(field->name());
  return names;
}

void CheckRequest(const Schedule& schedule, const spec::Site& top) {
  const spec::Site request = top.Field("createPipelineJobRequest");
  if (schedule.has_create_notebook_execution_job_request()) {
    top.Field("createNotebookExecutionJobRequest")
        .Error("is not supported, since shunter runs no notebooks. Schedule a pipeline.");
  } else if (!schedule.has_create_pipeline_job_request()) {
    request.Error("is missing. It holds the pipeline job that each run starts.");
  } else if (!schedule.create_pipeline_job_request().pipeline_job_id().empty()) {
    request.Field("pipelineJobId").Error("cannot be set, since each run needs an id of its own.");
  }
}

}  // namespace

Status TakeSettings(const Schedule& given, const google::protobuf::FieldMask& mask,
                    Schedule& schedule) {
  Strings paths(mask.paths().begin(), mask.paths().end());
  if (paths.empty()) paths = NamesOfSetFields(given);
  if (paths == Strings{"*"}) paths = SettingNames();
  google::protobuf::FieldMask taken;
  for (std::string& path : paths) {
    // REST names the fields in camelCase.
    if (google::protobuf::FieldMask one;
        FieldMaskUtil::FromJsonString(path, &one) && one.paths_size() == 1)
      path = one.paths(0);
    if (!FieldMaskUtil::IsValidPath<Schedule>(path)) {
      return InvalidArgument("updateMask names {}, which is not a field of a Schedule.{}",
                             Quoted(path), resource::DidYouMean(path, SettingNames()));
    }
    if (std::ranges::count(SettingNames(), Cut(path, ".").first) > 0) taken.add_paths(path);
  }
  FieldMaskUtil::MergeOptions replacing;
  replacing.set_replace_message_fields(true);
  replacing.set_replace_repeated_fields(true);
  FieldMaskUtil::MergeMessageTo(given, taken, replacing, &schedule);
  return OkStatus();
}

Status CheckSettings(const Schedule& schedule) {
  spec::Diagnostics diagnostics;
  const spec::Site top(&diagnostics, "");
  spec::CheckDisplayName(schedule.display_name(), top.Field("displayName"));
  if (const auto cron = schedule::Cron::Parse(schedule.cron()); !cron.ok())
    top.Field("cron").Error("is {}. {}", Quoted(schedule.cron()), MessageOf(cron.status()));
  if (schedule.has_end_time() && resource::FromTimestamp(schedule.end_time()) <=
                                     resource::FromTimestamp(schedule.start_time())) {
    top.Field("endTime").Error("must be after startTime, which is {}.",
                               FormatTimestamp(resource::FromTimestamp(schedule.start_time())));
  }
  if (schedule.max_concurrent_run_count() < 1)
    top.Field("maxConcurrentRunCount").Error("must be 1 or more.");
  if (schedule.max_run_count() < 0)
    top.Field("maxRunCount").Error("cannot be negative. Leave it out for no limit.");
  if (schedule.max_concurrent_active_run_count() < 0)
    top.Field("maxConcurrentActiveRunCount")
        .Error("cannot be negative. Leave it out for no limit.");
  CheckRequest(schedule, top);
  return operations::Refusal(diagnostics);
}

}  // namespace shunter::schedules
