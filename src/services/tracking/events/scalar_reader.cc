#include "services/tracking/events/scalar_reader.h"

namespace shunter::events {

void ScalarReader::ReadNew(const std::function<void(const Scalar&)>& visit) {
  files_.ReadNew([&](std::string_view run, const Entry& entry) {
    if (const std::optional<double> number = NumberOf(entry)) {
      visit({.run = run,
             .tag = entry.tag,
             .step = entry.step,
             .wall_time = entry.wall_time,
             .value = *number});
    }
  });
}

}  // namespace shunter::events
