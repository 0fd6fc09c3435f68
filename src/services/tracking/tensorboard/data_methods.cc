#include "api/resource/fields.h"
#include "api/resource/order.h"
#include "base/crypto.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/tensorboard_service.pb.h"
#include "services/tracking/tensorboard/points.h"
#include "services/tracking/tensorboard/service.h"

namespace shunter::tensorboard {
namespace {

using store::Snapshot;
using RunData = vertex::WriteTensorboardRunDataRequest;

constexpr int kMaxPointsWritten = 5000;
constexpr size_t kMaxPointsRead = 1'000'000;
constexpr size_t kLargestAnswer = size_t{128} << 20U;
constexpr int kDefaultPage = 1000;
constexpr int kLargestPage = 10'000;
constexpr size_t kLargestPageBytes = size_t{2} << 20U;

bool IsOfType(const DataPoint& point, Series::ValueType type) {
  if (type == Series::SCALAR) return point.has_scalar();
  return type == Series::TENSOR ? point.has_tensor() : point.has_blobs();
}

// It puts away the blobs that came with their bytes.
StatusOr<PointChunk> Gather(const Parts& parts, const std::string& name,
                            const vertex::TimeSeriesData& data) {
  ASSIGN_OR_RETURN(const Series series, parts.store->Get<Series>(name));
  PointChunk points;
  points.set_name(name);
  for (DataPoint point : data.values()) {
    if (!IsOfType(point, series.value_type())) {
      return InvalidArgument("The series {} holds values of the type {}, and step {} has none.",
                             Quoted(series.display_name()),
                             Series::ValueType_Name(series.value_type()), point.step());
    }
    if (!point.has_wall_time()) *point.mutable_wall_time() = resource::ToTimestamp(NowNanos());
    for (int i = 0; i < point.blobs().values_size(); ++i) {
      vertex::TensorboardBlob& blob = *point.mutable_blobs()->mutable_values(i);
      if (blob.data().empty() && !blob.id().empty()) continue;
      ASSIGN_OR_RETURN(*blob.mutable_id(), parts.blobs.Put(name, blob.data()));
      blob.clear_data();
    }
    AddPoint(point, points);
  }
  return points;
}

Status Write(const Parts& parts, const std::vector<const RunData*>& runs) {
  std::vector<PointChunk> gathered;
  for (const RunData* run : runs) {
    for (const vertex::TimeSeriesData& data : run->time_series_data()) {
      ASSIGN_OR_RETURN(const std::string name,
                       AllSeries().Canonical(Format("{}/{}", SeriesIn(run->tensorboard_run()),
                                                    data.tensorboard_time_series_id())));
      ASSIGN_OR_RETURN(gathered.emplace_back(), Gather(parts, name, data));
    }
  }
  return parts.store->Write([&](store::Transaction& transaction) {
    for (const PointChunk& points : gathered) {
      ASSIGN_OR_RETURN(Series series, transaction.Get<Series>(points.name()));
      RETURN_IF_ERROR(StorePoints(transaction, series, points));
    }
    return OkStatus();
  });
}

StatusOr<vertex::WriteTensorboardRunDataResponse> WriteRun(const Parts& parts,
                                                           const RunData& request) {
  int count = 0;
  for (const auto& data : request.time_series_data()) count += data.values_size();
  if (count > kMaxPointsWritten) {
    return InvalidArgument("A request may write {} points, and this has {}. Send them in parts.",
                           kMaxPointsWritten, count);
  }
  RETURN_IF_ERROR(Write(parts, {&request}));
  return vertex::WriteTensorboardRunDataResponse();
}

StatusOr<vertex::WriteTensorboardExperimentDataResponse> WriteExperiment(
    const Parts& parts, const vertex::WriteTensorboardExperimentDataRequest& request) {
  ASSIGN_OR_RETURN(const std::string experiment,
                   Experiments().Canonical(request.tensorboard_experiment()));
  std::vector<const RunData*> runs;
  for (const RunData& run : request.write_run_data_requests()) {
    ASSIGN_OR_RETURN(const std::string name, Runs().Canonical(run.tensorboard_run()));
    if (!name.starts_with(experiment + "/"))
      return InvalidArgument("The run {} is not in {}.", name, experiment);
    runs.push_back(&run);
  }
  RETURN_IF_ERROR(Write(parts, runs));
  return vertex::WriteTensorboardExperimentDataResponse();
}

StatusOr<std::vector<Place>> Matching(const Snapshot& snapshot, const Series& series,
                                      const std::string& filter) {
  ASSIGN_OR_RETURN(const resource::FilterNode parsed, resource::ParseFilter(filter));
  ASSIGN_OR_RETURN(const auto matches, resource::CompileFilter(parsed, DataPoint::descriptor()));
  ASSIGN_OR_RETURN(std::vector<Place> places, ReadPlaces(snapshot, series));
  if (!parsed.children.empty())
    std::erase_if(places, [&](const Place& place) { return !matches(OutlineOf(place, series)); });
  return places;
}

// `most` is 0 for the default, or -1 for all.
Status ReadSample(const Snapshot& snapshot, const std::string& name, int most,
                  const std::string& filter, vertex::TimeSeriesData& data) {
  if (most < -1) return InvalidArgument("maxDataPoints must be positive, or -1 for all.");
  ASSIGN_OR_RETURN(const Series series, AllSeries().Get<Series>(snapshot, name));
  if (most == 0) most = series.value_type() == Series::SCALAR ? 1000 : 100;
  ASSIGN_OR_RETURN(std::vector<Place> places, Matching(snapshot, series, filter));
  places = Sampled(std::move(places), most < 0 ? SIZE_MAX : most);
  data.set_tensorboard_time_series_id(BaseName(series.name()));
  data.set_value_type(series.value_type());
  if (places.size() <= kMaxPointsRead)
    RETURN_IF_ERROR(LoadPoints(snapshot, series, places, kLargestAnswer, *data.mutable_values()));
  if (std::cmp_equal(data.values_size(), places.size())) return OkStatus();
  return OutOfRange("One read gives {} points and 128 MiB at most. Export the series in pages.",
                    kMaxPointsRead);
}

StatusOr<vertex::ReadTensorboardTimeSeriesDataResponse> Read(
    const Parts& parts, const vertex::ReadTensorboardTimeSeriesDataRequest& request) {
  vertex::ReadTensorboardTimeSeriesDataResponse response;
  RETURN_IF_ERROR(parts.store->Read([&](const Snapshot& snapshot) {
    return ReadSample(snapshot, request.tensorboard_time_series(), request.max_data_points(),
                      request.filter(), *response.mutable_time_series_data());
  }));
  return response;
}

StatusOr<vertex::BatchReadTensorboardTimeSeriesDataResponse> ReadMany(
    const Parts& parts, const vertex::BatchReadTensorboardTimeSeriesDataRequest& request) {
  RETURN_IF_ERROR(Boards().Canonical(request.tensorboard()).status());
  vertex::BatchReadTensorboardTimeSeriesDataResponse response;
  size_t bytes = 0;
  RETURN_IF_ERROR(parts.store->Read([&](const Snapshot& snapshot) {
    for (const std::string& name : request.time_series()) {
      vertex::TimeSeriesData& data = *response.add_time_series_data();
      RETURN_IF_ERROR(ReadSample(snapshot, name, 0, "", data));
      bytes += data.ByteSizeLong();
      if (bytes > kLargestAnswer) return OutOfRange("That is over 128 MiB. Read fewer series.");
    }
    return OkStatus();
  }));
  return response;
}

// A series has one point a step, so this tells any two of them apart.
class ExportOrder {
 public:
  using Key = std::pair<int64_t, int64_t>;

  explicit ExportOrder(std::string_view order_by) {
    const std::string first = ToLower(Trim(Cut(order_by, ",").first));
    by_time_ = first.starts_with("wall");
    descending_ = first.ends_with(" desc");
  }

  Key KeyOf(const Place& place) const { return {by_time_ ? place.wall_time : 0, place.step}; }
  bool Precedes(const Key& a, const Key& b) const { return descending_ ? b < a : a < b; }

  // Sorts points that are in the order of their steps, and drops those before `first`.
  void Arrange(const std::optional<Key>& first, std::vector<Place>& places) const {
    if (first)
      std::erase_if(places, [&](const Place& place) { return Precedes(KeyOf(place), *first); });
    if (by_time_) std::ranges::stable_sort(places, {}, &Place::wall_time);
    if (descending_) std::ranges::reverse(places);
  }

 private:
  bool by_time_ = false;
  bool descending_ = false;
};

// A token is the key of the page's first point, so pages hold steady while points are written.
StatusOr<std::optional<ExportOrder::Key>> KeyIn(std::string_view token, std::string_view seal) {
  if (token.empty()) return std::nullopt;
  const bool sealed = ConsumePrefix(token, seal);
  const std::optional<int64_t> time = ParseInt(Cut(token, ".").first);
  const std::optional<int64_t> step = ParseInt(Cut(token, ".").second);
  if (sealed && time && step) return ExportOrder::Key(*time, *step);
  return InvalidArgument("The page token is not from an export with this filter and order.");
}

StatusOr<vertex::ExportTensorboardTimeSeriesDataResponse> Export(
    const Parts& parts, const vertex::ExportTensorboardTimeSeriesDataRequest& request) {
  if (request.page_size() < 0) return InvalidArgument("pageSize is negative.");
  const size_t size =
      request.page_size() == 0 ? kDefaultPage : std::min(request.page_size(), kLargestPage);
  const std::string seal = Sha256(request.filter() + request.order_by()).substr(0, 8);
  ASSIGN_OR_RETURN(const auto first, KeyIn(request.page_token(), seal));
  RETURN_IF_ERROR(resource::CompileOrder(request.order_by(), DataPoint::descriptor()).status());
  const ExportOrder order(request.order_by());

  vertex::ExportTensorboardTimeSeriesDataResponse response;
  RETURN_IF_ERROR(parts.store->Read([&](const Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const Series series,
                     AllSeries().Get<Series>(snapshot, request.tensorboard_time_series()));
    ASSIGN_OR_RETURN(std::vector<Place> places, Matching(snapshot, series, request.filter()));
    order.Arrange(first, places);
    const std::span rest(places);
    auto& points = *response.mutable_time_series_data_points();
    RETURN_IF_ERROR(LoadPoints(snapshot, series, rest.first(std::min(size, rest.size())),
                               kLargestPageBytes, points));
    if (points.size() < std::ssize(rest)) {
      const ExportOrder::Key next = order.KeyOf(rest[points.size()]);
      response.set_next_page_token(Format("{}{}.{}", seal, next.first, next.second));
    }
    return OkStatus();
  }));
  return response;
}

StatusOr<vertex::ReadTensorboardBlobDataResponse> ReadBlobs(
    const Parts& parts, const vertex::ReadTensorboardBlobDataRequest& request) {
  ASSIGN_OR_RETURN(const Series series,
                   AllSeries().Get<Series>(*parts.store, request.time_series()));
  vertex::ReadTensorboardBlobDataResponse response;
  size_t bytes = 0;
  for (const std::string& id : request.blob_ids()) {
    vertex::TensorboardBlob& blob = *response.add_blobs();
    blob.set_id(id);
    ASSIGN_OR_RETURN(*blob.mutable_data(), parts.blobs.Get(series.name(), id));
    bytes += blob.data().size();
    if (bytes > kLargestAnswer) return OutOfRange("That is over 128 MiB. Read fewer blobs.");
  }
  return response;
}

}  // namespace

void AddDataMethods(const Parts& parts, rpc::MethodTable& methods) {
  methods.Bind(MethodName("WriteTensorboardRunData"), WriteRun, parts);
  methods.Bind(MethodName("WriteTensorboardExperimentData"), WriteExperiment, parts);
  methods.Bind(MethodName("ReadTensorboardTimeSeriesData"), Read, parts);
  methods.Bind(MethodName("BatchReadTensorboardTimeSeriesData"), ReadMany, parts);
  methods.Bind(MethodName("ExportTensorboardTimeSeriesData"), Export, parts);
  methods.Bind(MethodName("ReadTensorboardBlobData"), ReadBlobs, parts);
}

}  // namespace shunter::tensorboard
