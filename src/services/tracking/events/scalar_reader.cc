#include "services/tracking/events/scalar_reader.h"

#include <filesystem>

namespace shunter::events {

bool ScalarReader::ReadNew(const std::function<void(const Scalar&)>& visit,
                           const PathFilter& wanted) {
  const bool searched_all = FindEventFiles(folder_, wanted, positions_);
  for (auto& [file, position] : positions_) {
    const std::string run = std::filesystem::path(file).parent_path();
    const std::function<void(const Entry&)> take = [&](const Entry& entry) {
      const std::optional<double> number = NumberOf(entry);
      if (!number) return;
      visit({.file = file,
             .run = run,
             .tag = entry.tag,
             .step = entry.step,
             .wall_time = entry.wall_time,
             .value = *number});
    };
    const auto take_record = [&](std::string_view record) {
      ForEachEntry(record, take);
      return true;
    };
    RecordReader(Format("{}/{}", folder_, file), &position).ReadNew(take_record).IgnoreError();
  }
  return searched_all;
}

}  // namespace shunter::events
