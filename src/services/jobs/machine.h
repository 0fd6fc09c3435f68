#pragma once

#include <functional>
#include <string>

#include "api/spec/engine_settings.h"
#include "api/spec/job_shape.h"
#include "api/spec/stock_images.h"
#include "base/status.h"
#include "node/gang.h"
#include "proto/config.pb.h"
#include "services/jobs/gpu_inventory.h"
#include "services/jobs/job_shares.h"
#include "services/scheduler/admission.h"

namespace shunter::jobs {

// What this machine has to run images with.
struct Containers {
  bool installed = false;
  std::function<bool(const std::string& image)> have;
};

// A pool's image, or what stands in for it.
struct Software {
  // "" for none.
  std::string image;
  bool uses_entrypoint = false;
  Strings command;
  // A virtual environment, or "" for the machine's own software.
  std::string environment;
  std::string working_folder;
  // Set if the machine's own software stands in for such an image.
  std::optional<spec::StockImage> stock;
};

// How the machine or cluster that runs jobs differs from what they ask of Vertex.
class Machine {
 public:
  Machine(Config config, GpuInventory gpus, Containers containers);

  scheduler::Capacity Capacity() const;
  int MaxGpusOfMember() const { return config_.max_gpus_per_member(); }
  // What jobs could take now before the machine swaps. It reads a file of the kernel's.
  int64_t SpareMemoryMib() const;
  // An engine decides what runs when and where.
  bool IsCluster() const { return spec::IsCluster(config_); }
  // Its machines have their own software, and the queue deals their GPUs.
  bool IsRay() const { return config_.executor() == spec::kRayExecutor; }
  bool UsesHostNetwork() const { return config_.network() == Config::HOST; }
  Nanos StopGrace() const;
  bool HasGpus() const { return !gpus_.gpus.empty(); }
  const GpuInventory& Gpus() const { return gpus_; }

  // What the job needs of the capacity. One that names a card of this machine gets only such cards,
  // and one that needs several GPUs gets no slices if there are enough whole cards.
  scheduler::Demand DemandFor(const vertex::CustomJobSpec& spec) const;
  scheduler::Request RequestOf(const vertex::CustomJob& job) const;
  // INVALID_ARGUMENT for a job that could never start here.
  Status CheckFits(const vertex::CustomJobSpec& spec) const;
  // By the index of each pool that has replicas. The error names the ways out.
  StatusOr<std::map<int, Software>> SoftwareByPool(const vertex::CustomJobSpec& spec) const;
  StatusOr<std::vector<node::Share>> SharesFor(const vertex::CustomJobSpec& spec) const {
    return SharesOf(spec, config_);
  }
  node::Resources ResourcesFor(const vertex::CustomJob& job,
                               const vertex::WorkerPoolSpec& pool) const;
  // One for each thing in the job that is done differently here, or not at all.
  Strings NoticesFor(const vertex::CustomJob& job) const;
  // Those of spec::IgnoredFieldsOf() that this executor does not heed either.
  Strings IgnoredHere(Strings fields) const;

 private:
  // What the queue sets aside for each of the pool's replicas.
  int64_t PromisedMemoryMib(const vertex::CustomJob& job, const vertex::WorkerPoolSpec& pool) const;
  const Config::ImageRule* RuleFor(const std::string& image) const;
  bool RunsAsImage(const vertex::WorkerPoolSpec& pool) const;
  StatusOr<Software> SoftwareFor(const vertex::WorkerPoolSpec& pool) const;
  StatusOr<Software> OwnSoftwareFor(const vertex::WorkerPoolSpec& pool) const;
  // Empty if it has the accelerators that the job wants.
  std::string Shortfall(const vertex::CustomJobSpec& spec) const;

  Config config_;
  GpuInventory gpus_;
  Containers containers_;
};

}  // namespace shunter::jobs
