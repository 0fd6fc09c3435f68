#include "services/console/shown_job.h"

#include "api/pipeline/labels.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/accelerator_presets.h"
#include "api/spec/any_job.h"
#include "api/spec/experiment_shape.h"
#include "services/jobs/roster.h"
#include "services/tuning/records.h"

namespace shunter::console {
namespace {

template <typename Job>
Status ScanKind(const store::Snapshot& snapshot, std::string_view kind, int64_t from,
                const std::function<void(const ShownJob&, int64_t)>& visit) {
  store::Range range = store::Everywhere(kind, from);
  range.oldest_first = true;
  Job job;
  return snapshot.Scan(range, job, [&](int64_t position) {
    visit(spec::AnyJob::Of(std::move(job)).common, position);
    return true;
  });
}

template <typename Job>
StatusOr<ShownJob> LoadKind(const store::Snapshot& snapshot, std::string_view kind,
                            int64_t position) {
  Job job;
  ASSIGN_OR_RETURN(const bool exists, snapshot.LoadAt(store::Everywhere(kind), position, job));
  if (!exists) return NotFound("The job has been deleted.");
  return spec::AnyJob::Of(std::move(job)).common;
}

StatusOr<ShownJob> LoadAny(const store::Snapshot& snapshot, const std::string& name) {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseName(name));
  const std::string kind = ParentOf(parsed.rest);
  if (kind != spec::kCustomJobs && kind != spec::kTuningJobs && kind != spec::kNasJobs)
    return NotFound("{} is not a job.", Quoted(name));
  ASSIGN_OR_RETURN(spec::AnyJob search, tuning::GetBareJob(snapshot, parsed.Canonical()));
  return std::move(search.common);
}

std::string MachinesOf(const vertex::CustomJobSpec& spec) {
  if (spec.worker_pool_specs().empty()) return "";
  const vertex::MachineSpec& machine = spec.worker_pool_specs(0).machine_spec();
  if (machine.accelerator_count() == 0) return machine.machine_type();
  const std::string name = spec::AcceleratorNameOf(spec.worker_pool_specs(0));
  return Format("{} × {}", machine.accelerator_count(),
                ReplaceAll(ReplaceAll(name, "NVIDIA_", ""), "TESLA_", ""));
}

}  // namespace

StatusOr<ShownJob> FindJob(const Parts& parts, const std::string& reference) {
  StatusOr<ShownJob> job = NotFound("No job");
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    Strings names = {reference};
    if (IsDigits(reference)) {
      ASSIGN_OR_RETURN(names, snapshot.Names("projects/*Jobs/" + reference));
    }
    // A batch prediction has the same id as its custom job.
    for (const std::string& name : names) {
      if (!job.ok() && name.starts_with("projects/")) job = LoadAny(snapshot, name);
    }
    return OkStatus();
  }));
  if (!absl::IsNotFound(job.status())) return job;
  return NotFound("There is no job {}. It may have been deleted.", Quoted(BaseName(reference)));
}

Status ForEachJob(const store::Snapshot& snapshot, int64_t from,
                  const std::function<void(const ShownJob&, int64_t)>& visit) {
  RETURN_IF_ERROR(ScanKind<vertex::CustomJob>(snapshot, spec::kCustomJobs, from, visit));
  RETURN_IF_ERROR(
      ScanKind<vertex::HyperparameterTuningJob>(snapshot, spec::kTuningJobs, from, visit));
  return ScanKind<vertex::NasJob>(snapshot, spec::kNasJobs, from, visit);
}

StatusOr<ShownJob> JobAt(const store::Snapshot& snapshot, std::string_view kind, int64_t position) {
  if (kind == "nas") return LoadKind<vertex::NasJob>(snapshot, spec::kNasJobs, position);
  return kind == "tuning"
             ? LoadKind<vertex::HyperparameterTuningJob>(snapshot, spec::kTuningJobs, position)
             : LoadKind<vertex::CustomJob>(snapshot, spec::kCustomJobs, position);
}

std::string_view KindOf(const ShownJob& job) {
  const std::string collection = ParentOf(job.name());
  if (collection.ends_with(spec::kTuningJobs)) return "tuning";
  if (collection.ends_with(spec::kNasJobs)) return "nas";
  if (!spec::SearchIdOf(job).empty()) return "trial";
  return job.labels().contains(std::string(pipeline::kRunLabel)) ? "task" : "custom";
}

int64_t MillisecondsOf(const google::protobuf::Timestamp& time) {
  return resource::FromTimestamp(time) / kMillisecond;
}

void AddPlace(const Parts& parts, const std::string& name, Json& object) {
  const resource::Name place = resource::ParseName(name).value_or(resource::Name());
  object["project"] = parts.projects->IdOf(place.project).value_or(place.project);
  object["region"] = place.region;
}

Json SummaryOf(const Parts& parts, const ShownJob& job) {
  Json summary = {{"id", BaseName(job.name())},
                  {"name", job.name()},
                  {"displayName", job.display_name()},
                  {"kind", KindOf(job)},
                  {"state", spec::StateName(job.state())},
                  {"created", MillisecondsOf(job.create_time())},
                  {"started", MillisecondsOf(job.start_time())},
                  {"ended", MillisecondsOf(job.end_time())},
                  {"labels", StringMap(job.labels().begin(), job.labels().end())},
                  {"replicaCount", jobs::RosterOf(job.job_spec()).size()},
                  {"machine", MachinesOf(job.job_spec())},
                  {"error", job.error().message()}};
  AddPlace(parts, job.name(), summary);
  return summary;
}

}  // namespace shunter::console
