#pragma once

#include <span>
#include <string>

#include "node/serving/batch_output.h"
#include "node/serving/instances.h"
#include "node/serving/model_server.h"

namespace shunter::serving {

struct PlacedInstance {
  Instance instance;
  // "gs://BUCKET/FILE:LINE".
  std::string place;
};

// Gets predictions from the server. If it refuses a batch or dies of it, the instances are sent
// apart until those that are to blame are found.
class BatchPredictor {
 public:
  BatchPredictor(ModelServer* server, std::string parameters)
      : server_(server), parameters_(std::move(parameters)) {}

  // An error means that the job cannot go on.
  Status Predict(std::span<const PlacedInstance> batch, Outcomes& outcomes);

  static void AddError(const PlacedInstance& bad, const Status& error, Outcomes& outcomes);

 private:
  StatusOr<Strings> Ask(std::span<const PlacedInstance> batch) const;
  // After a request that got no answer. Says whether the server had died or hung.
  StatusOr<bool> Recover(const Status& failure);

  ModelServer* server_;
  std::string parameters_;
  bool has_predicted_ = false;
  // The server has been sent nothing since it was started.
  bool is_fresh_ = true;
  int fatal_instances_ = 0;
};

}  // namespace shunter::serving
