#include "api/spec/ml_engine_rules.h"

namespace shunter::spec {

std::string LegacyPrimaryOf(const vertex::CustomJobSpec& spec) {
  if (spec.worker_pool_specs().empty()) return "";
  const std::string name = VariableOf(spec.worker_pool_specs(0), kMlEngineVariable);
  return name == "master" || name == "chief" ? name : "";
}

std::string JobDirOf(const vertex::WorkerPoolSpec& pool) {
  const auto& words = ArgsOf(pool);
  const bool has_one = !VariableOf(pool, kMlEngineVariable).empty() && words.size() >= 2 &&
                       words[words.size() - 2] == kJobDirFlag;
  return has_one ? *words.rbegin() : "";
}

std::string TrialFolder(std::string_view folder, std::string_view trial_id) {
  return Format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", trial_id);
}

Strings DropMlEngineRules(AnyJob& job) {
  const std::string primary = LegacyPrimaryOf(job.common.job_spec());
  if (primary.empty()) return {};
  int64_t replicas = 0;
  for (auto& pool : *job.common.mutable_job_spec()->mutable_worker_pool_specs()) {
    if (!RunsCode(pool)) continue;
    replicas += pool.replica_count();
    if (const std::string folder = JobDirOf(pool); job.tuning && !folder.empty())
      *MutableArgsOf(pool).rbegin() = TrialFolder(folder, "$(CLOUD_ML_TRIAL_ID)");
    RemoveVariable(pool, kMlEngineVariable);
  }

  Strings differences;
  if (replicas == 1) {
    differences.emplace_back("Vertex sets no TF_CONFIG for a lone replica, as ML Engine did.");
  } else if (primary == "master") {
    differences.emplace_back(R"(Vertex's TF_CONFIG calls the primary "chief", not "master".)");
  }
  if (!job.tuning) return differences;
  differences.emplace_back(
      "Vertex reads no summaries: trials must report their metric with cloudml-hypertune.");
  if (job.common.job_spec().worker_pool_specs(0).has_container_spec())
    differences.emplace_back("Vertex gives a container's trials --NAME=VALUE, as one word.");
  for (auto& metric : *job.tuning->mutable_study_spec()->mutable_metrics()) {
    if (!Contains(metric.metric_id(), " ")) continue;
    metric.set_metric_id(ReplaceAll(metric.metric_id(), " ", "_"));
    differences.push_back(Format("Vertex takes no spaces in a metric's name, so report it as {}.",
                                 Quoted(metric.metric_id())));
  }
  return differences;
}

}  // namespace shunter::spec
