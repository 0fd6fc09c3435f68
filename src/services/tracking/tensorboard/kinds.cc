#include "services/tracking/tensorboard/kinds.h"

#include "base/crypto.h"

namespace shunter::tensorboard {

using operations::Kind;

const Kind& Boards() {
  static const Kind kKind(vertex::Tensorboard::default_instance(), {"tensorboards"},
                          {.fixed = {"blob_storage_path_prefix", "run_count", "encryption_spec"}});
  return kKind;
}

const Kind& Experiments() {
  static const Kind kKind(vertex::TensorboardExperiment::default_instance(),
                          {"tensorboards", "experiments"}, {.fixed = {"source"}});
  return kKind;
}

const Kind& Runs() {
  static const Kind kKind(vertex::TensorboardRun::default_instance(),
                          {"tensorboards", "experiments", "runs"});
  return kKind;
}

const Kind& AllSeries() {
  static const Kind kKind(Series::default_instance(),
                          {"tensorboards", "experiments", "runs", "timeSeries"},
                          {.fixed = {"value_type", "plugin_name", "metadata"}});
  return kKind;
}

std::string SeriesIdOf(std::string_view tag) { return Sha256(tag).substr(0, 20); }

std::string SeriesIn(std::string_view run) { return Format("{}/timeSeries", run); }

}  // namespace shunter::tensorboard
