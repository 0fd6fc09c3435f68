#include "services/tracking/tensorboard/points.h"

#include "api/resource/fields.h"
#include "services/tracking/events/curve.h"

namespace shunter::tensorboard {
namespace {

// The last chunk is written again with each write, until it has this much.
constexpr size_t kChunkBytes = size_t{32} << 10U;
constexpr size_t kBytesOfAPoint = 24;

std::string ChunksOf(const Series& series) { return series.name() + "/chunks"; }

PointChunk NewChunk(const Series& series, int64_t number, bool rewinds) {
  PointChunk chunk;
  chunk.set_name(Format("{}/{}", ChunksOf(series), number));
  chunk.set_number(number);
  chunk.set_rewinds(rewinds);
  return chunk;
}

bool IsWhole(const PointChunk& chunk, const Series& series) {
  const int values =
      series.value_type() == Series::SCALAR ? chunk.scalars_size() : chunk.others_size();
  return chunk.steps_size() == values && chunk.wall_nanos_size() == values;
}

// Of the points at one step, the last stays.
void PutInOrder(std::vector<Place>& places) {
  std::ranges::reverse(places);
  std::ranges::stable_sort(places, {}, &Place::step);
  places.erase(std::ranges::unique(places, {}, &Place::step).begin(), places.end());
}

void NoteExtent(const PointChunk& points, Series& series) {
  Series::Metadata& extent = *series.mutable_metadata();
  const int64_t step = std::ranges::max(points.steps());
  extent.set_max_step(points.rewinds() ? *points.steps().rbegin()
                                       : std::max(extent.max_step(), step));
  *extent.mutable_max_wall_time() = resource::ToTimestamp(std::max(
      resource::FromTimestamp(extent.max_wall_time()), std::ranges::max(points.wall_nanos())));
  if (series.value_type() != Series::BLOB_SEQUENCE) return;
  for (const std::string& bytes : points.others()) {
    if (DataPoint point; point.ParseFromString(bytes)) {
      extent.set_max_blob_sequence_length(
          std::max<int64_t>(extent.max_blob_sequence_length(), point.blobs().values_size()));
    }
  }
}

}  // namespace

void AddPoint(const DataPoint& point, PointChunk& points) {
  points.add_steps(point.step());
  points.add_wall_nanos(resource::FromTimestamp(point.wall_time()));
  if (point.has_scalar()) {
    points.add_scalars(point.scalar().value());
  } else {
    points.add_others(point.SerializeAsString());
  }
}

Status StorePoints(store::Transaction& transaction, Series& series, const PointChunk& points) {
  if (points.steps().empty()) return OkStatus();
  if (!IsWhole(points, series)) {
    return InvalidArgument("The series {} holds values of the type {}, and no others.",
                           Quoted(series.display_name()),
                           Series::ValueType_Name(series.value_type()));
  }
  PointChunk chunk;
  RETURN_IF_ERROR(transaction.Scan({.collection = ChunksOf(series)}, chunk,
                                   [](int64_t /*position*/) { return false; }));
  size_t bytes = chunk.ByteSizeLong();
  if (bytes == 0 || bytes >= kChunkBytes || chunk.rewinds() != points.rewinds()) {
    chunk = NewChunk(series, chunk.number() + 1, points.rewinds());
    bytes = 0;
  }
  for (int i = 0; i < points.steps_size(); ++i) {
    chunk.add_steps(points.steps(i));
    chunk.add_wall_nanos(points.wall_nanos(i));
    if (series.value_type() == Series::SCALAR) {
      chunk.add_scalars(points.scalars(i));
    } else {
      chunk.add_others(points.others(i));
      bytes += points.others(i).size();
    }
    bytes += kBytesOfAPoint;
    if (bytes < kChunkBytes && i + 1 < points.steps_size()) continue;
    RETURN_IF_ERROR(transaction.Put(chunk));
    chunk = NewChunk(series, chunk.number() + 1, points.rewinds());
    bytes = 0;
  }
  NoteExtent(points, series);
  return operations::Kind::Save(transaction, series);
}

StatusOr<std::vector<Place>> ReadPlaces(const store::Snapshot& snapshot, const Series& series) {
  std::vector<Place> places;
  bool in_order = true;
  bool whole = true;
  PointChunk chunk;
  const auto take = [&](int64_t /*position*/) {
    whole = IsWhole(chunk, series);
    if (chunk.rewinds() && !std::exchange(in_order, true)) PutInOrder(places);
    for (int i = 0; whole && i < chunk.steps_size(); ++i) {
      const Place place{.step = chunk.steps(i),
                        .wall_time = chunk.wall_nanos(i),
                        .scalar = chunk.scalars().empty() ? 0 : chunk.scalars(i),
                        .chunk = static_cast<int32_t>(chunk.number()),
                        .index = i};
      if (chunk.rewinds()) {
        events::Rewind(places, place);
        continue;
      }
      in_order = in_order && (places.empty() || places.back().step < place.step);
      places.push_back(place);
    }
    return whole;
  };
  RETURN_IF_ERROR(
      snapshot.Scan({.collection = ChunksOf(series), .oldest_first = true}, chunk, take));
  if (!whole) return DataLoss("{} is damaged.", chunk.name());
  if (!in_order) PutInOrder(places);
  return places;
}

StatusOr<std::optional<double>> ReadLastScalar(const store::Snapshot& snapshot,
                                               const Series& series) {
  std::optional<double> last;
  PointChunk chunk;
  const auto take = [&](int64_t /*position*/) {
    for (int i = 0; i < std::min(chunk.steps_size(), chunk.scalars_size()); ++i) {
      if (chunk.steps(i) == series.metadata().max_step()) last = chunk.scalars(i);
    }
    return !last;
  };
  RETURN_IF_ERROR(snapshot.Scan({.collection = ChunksOf(series)}, chunk, take));
  return last;
}

std::vector<Place> Sampled(std::vector<Place> places, size_t most) {
  if (places.size() <= most) return places;
  std::vector<Place> chosen;
  for (size_t i = 0; i + 1 < most; ++i)
    chosen.push_back(places[i * (places.size() - 1) / (most - 1)]);
  chosen.push_back(places.back());
  return chosen;
}

DataPoint OutlineOf(const Place& place, const Series& series) {
  DataPoint point;
  point.set_step(place.step);
  *point.mutable_wall_time() = resource::ToTimestamp(place.wall_time);
  if (series.value_type() == Series::SCALAR) point.mutable_scalar()->set_value(place.scalar);
  return point;
}

Status LoadPoints(const store::Snapshot& snapshot, const Series& series,
                  std::span<const Place> places, size_t most_bytes,
                  google::protobuf::RepeatedPtrField<DataPoint>& points) {
  PointChunk chunk;
  size_t bytes = 0;
  for (const Place& place : places) {
    DataPoint& point = *points.Add();
    if (series.value_type() == Series::SCALAR) {
      point = OutlineOf(place, series);
    } else {
      if (chunk.number() != place.chunk)
        RETURN_IF_ERROR(snapshot.Load(Format("{}/{}", ChunksOf(series), place.chunk), chunk));
      if (!point.ParseFromString(chunk.others(place.index)))
        return DataLoss("{} is damaged.", chunk.name());
    }
    bytes += point.ByteSizeLong();
    if (bytes > most_bytes) break;
  }
  return OkStatus();
}

}  // namespace shunter::tensorboard
