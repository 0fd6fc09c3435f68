#include "api/spec/experiment_shape.h"
#include "base/file.h"
#include "services/console/pages.h"
#include "services/console/replicas.h"
#include "services/console/shown_job.h"
#include "services/logs/file_reader.h"
#include "services/logs/job_logs.h"
#include "services/logs/record_content.h"
#include "services/tracking/experiments/records.h"
#include "services/tracking/metadata/graph.h"

namespace shunter::console {
namespace {

constexpr size_t kLongestTimeline = 40;

// The last records of a file in the form of a log, newest first.
void AddEvents(const std::string& path, Json::array_t& events) {
  logs::FileReader reader(path, logs::Direction::kBackward,
                          logs::OffsetOfTime(path, kNever).value_or(0));
  for (size_t count = 0; count < kLongestTimeline; ++count) {
    const auto record = reader.Next().value_or(std::nullopt);
    if (!record) break;
    events.push_back(
        {{"time", record->time / kMillisecond},
         {"severity", google::logging::type::LogSeverity_Name(logs::SeverityOf(*record))},
         {"text", record->text}});
  }
}

// The end of what the service said of the job, and its supervisors of their restarts.
Json TimelineOf(const std::string& folder) {
  Json::array_t events;
  AddEvents(Format("{}/{}.log", folder, logs::kServiceTask), events);
  for (const std::string& name : ListFolder(folder).value_or(Strings())) {
    if (name == supervisor::RestartsFileOf(name)) AddEvents(JoinPath(folder, name), events);
  }
  std::ranges::stable_sort(events, std::greater(),
                           [](const Json& event) { return JsonInt(event, "time"); });
  events.resize(std::min(events.size(), kLongestTimeline));
  std::ranges::reverse(events);
  return events;
}

// The run of its experiment that it logs to, or null.
Json RunOf(const Parts& parts, const ShownJob& job) {
  const auto run =
      metadata::Contexts().Get<vertex::Context>(*parts.store, job.job_spec().experiment_run());
  return run.ok() ? Json{{"name", run->name()}, {"displayName", run->display_name()}} : Json();
}

// Null unless it is in the queue.
Json PlaceInQueue(const Parts& parts, const ShownJob& job) {
  if (job.state() != vertex::JOB_STATE_QUEUED) return nullptr;
  const Json queue =
      parts.describe_queue({{"jobs", Json::array({BaseName(job.name())})}}).value_or(Json());
  const Json& waiting = JsonField(queue, "waiting");
  return waiting.empty() ? Json() : waiting.front();
}

}  // namespace

StatusOr<Json> DescribeJob(const Parts& parts, UsageCache& usage, const StringMap& query) {
  ASSIGN_OR_RETURN(const ShownJob job, FindJob(parts, Lookup(query, "job")));
  const vertex::CustomJobSpec& spec = job.job_spec();
  const std::string folder = parts.paths->LogFolderOf(job.name());
  Json page = SummaryOf(parts, job);
  page["timeline"] = TimelineOf(folder);
  page["waiting"] = PlaceInQueue(parts, job);
  AddReplicas(parts, usage, job, page);
  page["folders"] = spec::OutputFoldersOf(spec);
  page["search"] = spec::SearchIdOf(job);
  page["experiment"] = experiments::ExperimentOf(job);
  page["run"] = RunOf(parts, job);
  page["image"] = spec.worker_pool_specs().empty() ? "" : spec::ImageOf(spec.worker_pool_specs(0));
  page["command"] = spec.worker_pool_specs().empty()
                        ? ""
                        : ShellCommand(spec::CommandOf(spec.worker_pool_specs(0)));
  return page;
}

}  // namespace shunter::console
