#include "services/console/run_series.h"

#include "api/spec/experiment_shape.h"
#include "services/tracking/metadata/graph.h"

namespace shunter::console {

StatusOr<std::vector<tensorboard::Series>> ScalarSeriesOf(const store::Snapshot& snapshot,
                                                          const std::string& run) {
  using tensorboard::Series;
  const auto link = snapshot.Get<vertex::Artifact>(spec::BoardRunArtifactOf(run));
  if (!link.ok()) return std::vector<Series>();
  const StatusOr<std::string> board_run = tensorboard::Runs().Canonical(
      spec::EntryOf(link->metadata(), spec::kBoardRunKey).string_value());
  if (!board_run.ok()) return std::vector<Series>();
  ASSIGN_OR_RETURN(auto all, snapshot.All<Series>(tensorboard::SeriesIn(*board_run)));
  std::erase_if(all, [](const Series& series) { return series.value_type() != Series::SCALAR; });
  return all;
}

}  // namespace shunter::console
