#pragma once

#include <string>
#include <string_view>

#include "api/operations/kind.h"
#include "google/cloud/aiplatform/v1/tensorboard.pb.h"
#include "google/cloud/aiplatform/v1/tensorboard_experiment.pb.h"
#include "google/cloud/aiplatform/v1/tensorboard_run.pb.h"
#include "google/cloud/aiplatform/v1/tensorboard_time_series.pb.h"

namespace shunter::tensorboard {

using Series = vertex::TensorboardTimeSeries;

// The bucket that holds the images and graphs of every Tensorboard.
inline constexpr std::string_view kBlobBucket = "shunter-tensorboard";

const operations::Kind& Boards();
const operations::Kind& Experiments();
const operations::Kind& Runs();
const operations::Kind& AllSeries();

// The id that the series of a tag gets unless its maker chooses one.
std::string SeriesIdOf(std::string_view tag);
std::string SeriesIn(std::string_view run);

}  // namespace shunter::tensorboard
