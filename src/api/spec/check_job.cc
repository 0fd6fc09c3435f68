#include "api/spec/check_job.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_machine.h"
#include "api/spec/check_nas.h"
#include "api/spec/check_reducers.h"
#include "api/spec/check_study.h"
#include "api/spec/check_task.h"
#include "api/spec/legacy_job.h"
#include "api/spec/metric_patterns.h"
#include "api/spec/ml_engine_rules.h"
#include "api/spec/priority.h"
#include "api/spec/tracking_names.h"

namespace shunter::spec {
namespace {

constexpr size_t kLongestLabel = 64;
constexpr size_t kMaxLabels = 64;
constexpr int kSmallestDisk = 100;
constexpr int kLargestDisk = 64000;
constexpr int64_t kMaxReplicasInPool = 1'000'000;

void CheckLabelText(std::string_view what, const std::string& text, const Site& site) {
  const bool allowed = std::ranges::all_of(text, [](unsigned char c) {
    return c >= 0x80 || absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || c == '-';
  });
  if (!allowed) {
    site.Error(R"(has the {} {}. Use only lower-case letters, digits, "_" and "-".)", what,
               Quoted(text));
  }
  if (CountCodePoints(text) > kLongestLabel) {
    site.Error("has a {} of {} characters; the limit is {}.", what, CountCodePoints(text),
               kLongestLabel);
  }
}

void CheckMountPoint(const std::string& folder, const Site& mount) {
  if (Contains(Format("/{}/", folder), "/../") ||
      std::ranges::any_of(folder, absl::ascii_iscntrl)) {
    mount.Field("mountPoint").Error("is {}. Give a folder's name, such as data.", Quoted(folder));
  }
}

void CheckStorage(const vertex::WorkerPoolSpec& pool, const Site& site) {
  const vertex::DiskSpec& disk = pool.disk_spec();
  if (const int size = disk.boot_disk_size_gb();
      size != 0 && (size < kSmallestDisk || size > kLargestDisk)) {
    site.Field("diskSpec")
        .Field("bootDiskSizeGb")
        .Error("is {}; it must be from {} to {}.", size, kSmallestDisk, kLargestDisk);
  }
  const Strings types = {"pd-ssd", "pd-standard", "hyperdisk-balanced"};
  if (!disk.boot_disk_type().empty() && std::ranges::count(types, disk.boot_disk_type()) == 0) {
    site.Field("diskSpec")
        .Field("bootDiskType")
        .Error("is {}; it must be {}.", Quoted(disk.boot_disk_type()), JoinAlternatives(types));
  }
  for (int i = 0; i < pool.nfs_mounts_size(); ++i) {
    const vertex::NfsMount& mount = pool.nfs_mounts(i);
    const Site item = site.Field("nfsMounts").Item(i);
    if (mount.server().empty() || mount.path().empty() || mount.mount_point().empty()) {
      item.Error("needs all of server, path and mountPoint.");
    } else if (!mount.path().starts_with('/')) {
      item.Field("path").Error("is {}; it must begin with \"/\".", Quoted(mount.path()));
    }
    CheckMountPoint(mount.mount_point(), item);
  }
  for (int i = 0; i < pool.lustre_mounts_size(); ++i) {
    const vertex::LustreMount& mount = pool.lustre_mounts(i);
    const Site item = site.Field("lustreMounts").Item(i);
    if (mount.instance_ip().empty() || mount.filesystem().empty() || mount.mount_point().empty())
      item.Error("needs all of instanceIp, filesystem and mountPoint.");
    CheckMountPoint(mount.mount_point(), item);
  }
}

void CheckReplicaCount(const vertex::WorkerPoolSpec& pool, int index, const Site& site) {
  const int64_t count = pool.replica_count();
  if (index == 0 && count != 1) {
    site.Error("is {}, but the first pool is the primary and has exactly 1 replica.{}", count,
               count > 1 ? Format(" Put the other {} in a second pool.", count - 1) : "");
  } else if (count < 0 || count > kMaxReplicasInPool) {
    site.Error("is {}; it must be from 0 to {}.", count, kMaxReplicasInPool);
  } else if (count == 0 && HasTask(pool)) {
    site.Warn("is 0 or missing, so this pool does not run.");
  }
}

void CheckPools(const vertex::CustomJobSpec& spec, const MachineTable& machines, const Site& site) {
  const auto& pools = spec.worker_pool_specs();
  if (pools.empty()) site.Error("is missing. A job needs at least one pool, its primary.");
  if (pools.size() > kMaxPools) {
    site.Item(kMaxPools).Error(
        "is one pool too many. There are four roles: primary, workers, parameter servers or "
        "reducers, and evaluators.");
  }
  const auto used =
      std::ranges::count_if(pools, [](const auto& pool) { return pool.replica_count() > 0; });
  for (int i = 0; i < pools.size(); ++i) {
    const vertex::WorkerPoolSpec& pool = pools[i];
    const Site pool_site = site.Item(i);
    CheckReplicaCount(pool, i, pool_site.Field("replicaCount"));
    if (i > 0 && pool.replica_count() == 0 && !HasTask(pool)) continue;
    CheckMachine(pool, machines, pool_site.Field("machineSpec"));
    CheckTask(pool, pool_site);
    CheckStorage(pool, pool_site);
    if (WantsTpu(pool.machine_spec()) && pool.replica_count() > 0 && used > 1) {
      pool_site.Field("machineSpec")
          .Error(
              "asks for a TPU, and a TPU job has one pool with one replica. Remove the other "
              "pools.");
    }
  }
}

void CheckSettings(const vertex::CustomJobSpec& spec, const Site& site) {
  const Site output = site.Field("baseOutputDirectory");
  if (spec.has_base_output_directory()) {
    const std::string& prefix = OutputOf(spec);
    const Status uri = resource::ParseObjectUri(prefix).status();
    if (!uri.ok()) output.Field("outputUriPrefix").Error("is wrong: {}", MessageOf(uri));
    if (prefix.find_first_of(std::string_view("\0\r\n", 3)) != std::string::npos) {
      output.Field("outputUriPrefix").Error("holds a line break or a NUL character. Remove it.");
    }
  }
  if (resource::FromDuration(spec.scheduling().timeout()) < 0) {
    site.Field("scheduling")
        .Field("timeout")
        .Error("is negative. Give a length such as \"3600s\".");
  }
  if (resource::FromDuration(spec.scheduling().max_wait_duration()) < 0) {
    site.Field("scheduling")
        .Field("maxWaitDuration")
        .Error(R"(is negative. Give a length such as "3600s", or "0s" for no limit.)");
  }
  if (spec.tensorboard().empty()) return;
  if (spec.service_account().empty()) {
    site.Field("tensorboard")
        .Error("needs serviceAccount too. Add the account that may write to it.");
  }
  if (!spec.has_base_output_directory()) {
    site.Field("tensorboard").Warn("has no logs to show without baseOutputDirectory.");
  }
}

void CheckSpec(const vertex::CustomJobSpec& spec, const MachineTable& machines, const Site& site) {
  CheckPools(spec, machines, site.Field("workerPoolSpecs"));
  CheckReducers(spec, machines, site.Field("workerPoolSpecs"));
  CheckSettings(spec, site);
  CheckTrackingNames(spec, site);
}

Diagnostics CheckSearch(const AnyJob& job) {
  if (job.nas) return CheckNas(job.AsNasJob());
  if (!job.tuning) return {};
  const bool is_legacy = !LegacyPrimaryOf(job.common.job_spec()).empty();
  return CheckTuning(is_legacy ? WithVertexMetricIds(*job.tuning) : *job.tuning);
}

}  // namespace

void CheckDisplayName(const std::string& name, const Site& site) {
  if (name.empty()) site.Error("is missing. Give it a name.");
  if (const size_t length = CountCodePoints(name); length > kLongestDisplayName)
    site.Error("has {} characters; the limit is {}.", length, kLongestDisplayName);
}

void CheckLabels(const google::protobuf::Map<std::string, std::string>& labels, const Site& site) {
  if (labels.size() > kMaxLabels)
    site.Warn("has over {} entries, which Vertex may refuse.", kMaxLabels);
  for (const auto& [key, value] : StringMap(labels.begin(), labels.end())) {
    CheckLabelText("key", key, site.Field(key));
    CheckLabelText("value", value, site.Field(key));
    if (key == kPriorityLabel && !ParsePriority(value)) {
      site.Field(key).Error("is {}; it must be a whole number from {} to {}.", Quoted(value),
                            -kMaxPriority, kMaxPriority);
    }
    if (key.empty()) {
      site.Error("has an empty key. Name it or remove it.");
    } else if (absl::ascii_isdigit(key[0]) || key[0] == '_' || key[0] == '-') {
      site.Field(key).Warn("does not start with a letter, so Vertex may refuse it.");
    }
  }
}

Diagnostics CheckJob(const AnyJob& job, const MachineTable& machines, std::string_view spec_field) {
  Diagnostics diagnostics = CheckSearch(job);
  const Site top(&diagnostics, "");
  CheckDisplayName(job.common.display_name(), top.Field("displayName"));
  CheckLabels(job.common.labels(), top.Field("labels"));
  CheckSpec(job.common.job_spec(), machines, top.Field(spec_field));
  if (job.tuning)
    CheckMetricPatterns(job.common.job_spec(), job.tuning->study_spec(), top.Field(spec_field));
  if (job.nas && AlgorithmOf(*job.nas).has_train_trial_spec()) {
    CheckSpec(AlgorithmOf(*job.nas).train_trial_spec().train_trial_job_spec(), machines,
              top.Field(kTrainSpecField));
  }
  return diagnostics;
}

}  // namespace shunter::spec
