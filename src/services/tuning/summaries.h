#pragma once

#include <string>

#include "api/spec/study_shape.h"
#include "base/clock.h"
#include "proto/records.pb.h"
#include "services/tracking/events/scalar_reader.h"

namespace shunter::tuning {

// ML Engine's other source of a trial's metric: the event files below its job directory. What a
// replica writes to its metric file prevails over them.
class Summaries {
 public:
  // `known` is what a service before this one had read. Events from before `begin` are those of
  // an earlier job in the same folder.
  Summaries(std::string folder, const TrialReports& known, Nanos begin);

  // Says whether the files held anything new.
  bool Read(const vertex::StudySpec& spec, Nanos start_time, TrialReports& reports);

 private:
  events::ScalarReader reader_;
  // Seconds since 1970.
  double after_;
};

}  // namespace shunter::tuning
