#pragma once

#include <string>

#include "base/clock.h"
#include "base/text.h"

namespace shunter::supervisor {

// Names the file that a trial reports its metrics in.
inline constexpr const char* kMetricFileVariable = "CLOUD_ML_HP_METRIC_FILE";

inline std::string HistoryOf(const std::string& metric_file) { return metric_file + ".history"; }

// cloudml-hypertune keeps only its last 100 reports in the metric file. This appends each report to
// a second file, so that a trial's best one is not lost while the service is stopped.
class MetricHistory {
 public:
  // It does nothing if `variables` name no metric file.
  explicit MetricHistory(const StringMap& variables);

  Nanos NextLook() const { return next_look_; }
  void Look();

 private:
  const std::string file_;
  Nanos next_look_;
  double last_timestamp_ = 0;
};

}  // namespace shunter::supervisor
