#pragma once

#include <string>

#include "base/status.h"
#include "proto/config.pb.h"
#include "scheduler/admission.h"
#include "spec/job_shape.h"

namespace shunter::jobs {

// The GPUs that this machine offers: those in the configuration, else those that
// CUDA_VISIBLE_DEVICES names, else all that nvidia-smi lists.
Strings FindGpus(const Config& config);

// What stands in for a pool's image.
struct Software {
  Strings command;
  // A virtual environment, or "" for the machine's own software.
  std::string environment;
  std::string working_folder;
};

// How the machine that runs jobs differs from what they ask of Vertex.
class Machine {
 public:
  Machine(Config config, Strings gpus) : config_(std::move(config)), gpus_(std::move(gpus)) {}

  scheduler::Capacity Capacity() const {
    return {.replicas = config_.max_replicas(), .gpus = gpus_};
  }
  bool UsesHostNetwork() const { return config_.network() == Config::HOST; }
  bool HasGpus() const { return !gpus_.empty(); }

  // INVALID_ARGUMENT for a job that could never start here.
  Status CheckFits(const vertex::CustomJobSpec& spec) const;
  // The error names the ways out.
  StatusOr<Software> SoftwareFor(const vertex::WorkerPoolSpec& pool) const;
  // One for each thing in the job that is done differently here, or not at all.
  Strings NoticesFor(const vertex::CustomJobSpec& spec) const;

 private:
  const Config::ImageRule* RuleFor(const std::string& image) const;
  // Empty if it has the accelerators that the job wants.
  std::string Shortfall(const vertex::CustomJobSpec& spec) const;

  Config config_;
  Strings gpus_;
};

}  // namespace shunter::jobs
