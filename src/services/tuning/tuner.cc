#include "services/tuning/tuner.h"

#include "api/resource/names.h"
#include "api/store/entries.h"
#include "api/store/list.h"
#include "services/tuning/records.h"
#include "services/tuning/trial_loop.h"

namespace shunter::tuning {
namespace {

StatusOr<Strings> LiveSearches(store::Store& store, int64_t last_held) {
  Strings live;
  RETURN_IF_ERROR(store.Read([&](const store::Snapshot& snapshot) {
    for (const std::string_view kind : {spec::kTuningJobs, spec::kNasJobs}) {
      ASSIGN_OR_RETURN(store::Range range, store::RangeIn(resource::kEverywhere, kind));
      range.from = last_held + 1;
      ASSIGN_OR_RETURN(const auto entries, store::EntriesIn(snapshot, range));
      for (const store::Entry& entry : entries) {
        // One that cannot be read counts too, so that it is reported and tried again.
        const StatusOr<spec::AnyJob> job = GetBareJob(snapshot, entry.name);
        if (!job.ok() || !spec::HasEnded(job->common.state())) live.push_back(entry.name);
      }
    }
    return OkStatus();
  }));
  return live;
}

}  // namespace

Tuner::Tuner(const Parts& parts, int64_t last_held)
    : controller_({.scan = [=] { return LiveSearches(*parts.store, last_held); },
                   .load = std::bind_front(TrialLoop::Load, parts)}) {}

Status Tuner::Cancel(const std::string& name) {
  return controller_.Change(
      name, [](Controller::Resource& search) { return dynamic_cast<TrialLoop&>(search).Cancel(); });
}

}  // namespace shunter::tuning
