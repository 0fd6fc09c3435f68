#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "google/cloud/aiplatform/v1/tensorboard_data.pb.h"
#include "proto/tracking.pb.h"
#include "services/tracking/tensorboard/kinds.h"

// A series' points are stored in chunks, in the order of writing. So a write costs the same however
// long the series is, and the order of steps is made by the reader.
namespace shunter::tensorboard {

using DataPoint = vertex::TimeSeriesDataPoint;

// To points that are gathered for one write.
void AddPoint(const DataPoint& point, PointChunk& points);
// It also stores `series`, with its greatest step and time.
Status StorePoints(store::Transaction& transaction, Series& series, const PointChunk& points);

// A point, less its tensor or blobs.
struct Place {
  int64_t step = 0;
  Nanos wall_time = 0;
  double scalar = 0;
  int32_t chunk = 0;
  int32_t index = 0;
};

// By step, with one a step.
StatusOr<std::vector<Place>> ReadPlaces(const store::Snapshot& snapshot, const Series& series);
// The value at a series of scalars' greatest step, without reading the rest; nothing if it is
// empty.
StatusOr<std::optional<double>> ReadLastScalar(const store::Snapshot& snapshot,
                                               const Series& series);
// Evenly spaced, with the last and, if there is room, the first.
std::vector<Place> Sampled(std::vector<Place> places, size_t most);
// With only its step, time and scalar.
DataPoint OutlineOf(const Place& place, const Series& series);
// It stops after the point with which they pass `most_bytes`.
Status LoadPoints(const store::Snapshot& snapshot, const Series& series,
                  std::span<const Place> places, size_t most_bytes,
                  google::protobuf::RepeatedPtrField<DataPoint>& points);

}  // namespace shunter::tensorboard
