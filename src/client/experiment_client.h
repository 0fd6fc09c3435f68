#pragma once

#include <string>
#include <vector>

#include "api/spec/job_shape.h"
#include "client/connection.h"
#include "google/cloud/aiplatform/v1/context.pb.h"
#include "google/cloud/aiplatform/v1/tensorboard_data.pb.h"
#include "google/cloud/aiplatform/v1/tensorboard_time_series.pb.h"

namespace shunter::client {

// The experiments of one project and region, through Vertex's own API.
class ExperimentClient {
 public:
  using Series = vertex::TensorboardTimeSeries;

  ExperimentClient(Connection* connection, const std::string& parent)
      : connection_(connection), contexts_(parent + "/metadataStores/default/contexts") {}

  // Experiments and their runs alike, oldest first.
  StatusOr<std::vector<vertex::Context>> Everything();
  // By its id or its resource name.
  StatusOr<vertex::Context> Find(const std::string& reference);
  StatusOr<std::vector<vertex::Context>> RunsOf(const vertex::Context& experiment);

  // None if the run has no TensorboardRun.
  StatusOr<std::vector<Series>> SeriesOf(const vertex::Context& run);
  // A sample of so many, which has the last.
  StatusOr<vertex::TimeSeriesData> Read(const Series& series, int most);
  StatusOr<Strings> BlobsOf(const Series& series, const vertex::TimeSeriesDataPoint& point);

 private:
  // Gives a pipeline run's context the parameters and metrics that another run has in its own.
  Status AddPipelineResults(vertex::Context& run);
  template <typename Resource>
  StatusOr<std::vector<Resource>> List(const std::string& path, const std::string& field);

  Connection* connection_;
  std::string contexts_;
};

}  // namespace shunter::client
