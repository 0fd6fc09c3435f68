#include "api/spec/check_reducers.h"

#include <algorithm>

namespace shunter::spec {
namespace {

void CheckPlace(const vertex::WorkerPoolSpec& pool, int index, const Site& site) {
  if (index != kReducerPool) {
    site.Field("containerSpec")
        .Field("imageUri")
        .Error(
            "is the reduction server, which belongs in workerPoolSpecs[{}]. Move it there; `{{}}` "
            "holds the place of a pool that is not used.",
            kReducerPool);
  }
  if (pool.machine_spec().accelerator_count() > 0) {
    site.Field("machineSpec")
        .Field("acceleratorCount")
        .Error("must be left out: reducers take no accelerators.");
  }
}

// 0 if it is not known.
int64_t GbpsOf(const vertex::WorkerPoolSpec& pool, const MachineTable& machines) {
  const Machine* machine = machines.Find(pool.machine_spec().machine_type());
  return machine == nullptr ? 0 : machine->GbpsWith(pool.machine_spec());
}

void CheckBandwidth(const vertex::CustomJobSpec& spec, const MachineTable& machines,
                    const Site& site) {
  const auto count_of = [&](int pool) {
    return std::clamp<int64_t>(spec.worker_pool_specs(pool).replica_count(), 0, INT32_MAX);
  };
  int64_t workers = 0;
  int64_t needed = 0;
  for (int pool = 0; pool < kReducerPool; ++pool) {
    const int64_t each = GbpsOf(spec.worker_pool_specs(pool), machines);
    if (each == 0 && count_of(pool) > 0) return;
    workers += count_of(pool);
    needed += count_of(pool) * each;
  }
  const vertex::WorkerPoolSpec& reducers = spec.worker_pool_specs(kReducerPool);
  const int64_t each = GbpsOf(reducers, machines);
  const int64_t offered = count_of(kReducerPool) * each;
  if (offered == 0 || offered >= needed || workers < 2) return;
  site.Field("replicaCount")
      .Warn(
          "is {}, which gives the reducers {} Gbit/s in all, less than the {} of the {} workers. "
          "All-reduce at full speed needs {} of {}.",
          reducers.replica_count(), offered, needed, workers,
          Counted((needed + each - 1) / each, "reducer"), reducers.machine_spec().machine_type());
}

}  // namespace

void CheckReducers(const vertex::CustomJobSpec& spec, const MachineTable& machines,
                   const Site& site) {
  for (int i = 0; i < spec.worker_pool_specs_size(); ++i) {
    if (!IsReducerPool(spec.worker_pool_specs(i))) continue;
    CheckPlace(spec.worker_pool_specs(i), i, site.Item(i));
    if (i == kReducerPool) CheckBandwidth(spec, machines, site.Item(i));
  }
}

}  // namespace shunter::spec
