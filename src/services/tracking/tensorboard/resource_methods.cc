#include "api/resource/names.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/tensorboard_service.pb.h"
#include "services/tracking/tensorboard/kinds.h"
#include "services/tracking/tensorboard/service.h"

namespace shunter::tensorboard {
namespace {

using google::longrunning::Operation;
using operations::Kind;
using store::Transaction;
using vertex::Tensorboard;

constexpr int kLargestBatch = 1000;

Status CheckBatch(int size) {
  if (size <= kLargestBatch) return OkStatus();
  return InvalidArgument("A batch may hold {} requests, and this has {}.", kLargestBatch, size);
}

Status CountRuns(const store::Snapshot& snapshot, google::protobuf::Message& message) {
  auto& board = static_cast<Tensorboard&>(message);
  ASSIGN_OR_RETURN(const auto runs, snapshot.Measure(board.name() + "/experiments/*/runs"));
  board.set_run_count(static_cast<int32_t>(runs.count));
  return OkStatus();
}

// It ends the storing of a Tensorboard. A location has one default.
template <typename Metadata>
StatusOr<Operation> Announce(Transaction& transaction, const Tensorboard& board) {
  ASSIGN_OR_RETURN(auto all, transaction.All<Tensorboard>(ParentOf(board.name())));
  for (Tensorboard& other : all) {
    if (!board.is_default() || !other.is_default() || other.name() == board.name()) continue;
    other.set_is_default(false);
    RETURN_IF_ERROR(Kind::Save(transaction, other));
  }
  Metadata metadata;
  *metadata.mutable_generic_metadata() = operations::MetadataNow();
  return operations::RecordDone(transaction, board.name(), metadata, board);
}

StatusOr<Operation> CreateBoard(const Parts& parts,
                                const vertex::CreateTensorboardRequest& request) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
  ASSIGN_OR_RETURN(const std::string name, Boards().NameFor(request.parent(), ""));
  Tensorboard board = request.tensorboard();
  if (board.display_name().empty()) return InvalidArgument("A Tensorboard needs a displayName.");
  board.set_blob_storage_path_prefix(std::string(kBlobBucket));
  board.clear_run_count();
  RETURN_IF_ERROR(parts.projects->Use(place.project).status());
  RETURN_IF_ERROR(parts.blobs.MakeBucket());
  return parts.store->WriteFor<Operation>([&](Transaction& transaction) -> StatusOr<Operation> {
    RETURN_IF_ERROR(Boards().Insert(transaction, name, board));
    return Announce<vertex::CreateTensorboardOperationMetadata>(transaction, board);
  });
}

StatusOr<Operation> UpdateBoard(const Parts& parts,
                                const vertex::UpdateTensorboardRequest& request) {
  return parts.store->WriteFor<Operation>([&](Transaction& transaction) -> StatusOr<Operation> {
    Tensorboard board = request.tensorboard();
    RETURN_IF_ERROR(Boards().Update(transaction, request.update_mask(), board));
    return Announce<vertex::UpdateTensorboardOperationMetadata>(transaction, board);
  });
}

// Only the API's Get and List count the runs.
const operations::Kind& CountedBoards() {
  static const operations::Kind kKind(
      Tensorboard::default_instance(), {"tensorboards"},
      {.attachments = {{.field = "run_count", .attach = CountRuns}}});
  return kKind;
}

StatusOr<vertex::ReadTensorboardSizeResponse> ReadSize(
    const Parts& parts, const vertex::ReadTensorboardSizeRequest& request) {
  ASSIGN_OR_RETURN(const auto board,
                   Boards().Get<Tensorboard>(*parts.store, request.tensorboard()));
  vertex::ReadTensorboardSizeResponse response;
  RETURN_IF_ERROR(parts.store->Read([&](const store::Snapshot& snapshot) {
    ASSIGN_OR_RETURN(const auto points, snapshot.Measure(board.name() + "/*/chunks"));
    response.set_storage_size_byte(points.bytes + parts.blobs.SizeOf(board.name()));
    return OkStatus();
  }));
  return response;
}

// A request of a batch may leave its parent out, or name one that lies in the batch's.
StatusOr<std::string> NameInBatch(const Kind& kind, const std::string& batch_parent,
                                  const std::string& parent, const std::string& id) {
  ASSIGN_OR_RETURN(const resource::Name whole, resource::ParseName(batch_parent));
  ASSIGN_OR_RETURN(std::string name, kind.NameFor(parent.empty() ? batch_parent : parent, id));
  if (name.starts_with(whole.Canonical() + "/")) return name;
  return InvalidArgument("{} is not in the batch's parent, {}.", name, Quoted(batch_parent));
}

StatusOr<vertex::BatchCreateTensorboardRunsResponse> CreateRuns(
    const Parts& parts, const vertex::BatchCreateTensorboardRunsRequest& request) {
  RETURN_IF_ERROR(CheckBatch(request.requests_size()));
  vertex::BatchCreateTensorboardRunsResponse response;
  RETURN_IF_ERROR(parts.store->Write([&](Transaction& transaction) {
    for (const auto& one : request.requests()) {
      ASSIGN_OR_RETURN(const std::string name, NameInBatch(Runs(), request.parent(), one.parent(),
                                                           one.tensorboard_run_id()));
      vertex::TensorboardRun& run = *response.add_tensorboard_runs() = one.tensorboard_run();
      RETURN_IF_ERROR(Runs().Insert(transaction, name, run));
    }
    return OkStatus();
  }));
  return response;
}

// The series of the runs that one transaction adds to, by tag.
class SeriesMaker {
 public:
  explicit SeriesMaker(Transaction* transaction) : transaction_(transaction) {}

  // Says whether it was new. If not, `series` becomes the one that has its tag.
  StatusOr<bool> Add(const std::string& name, Series& series) {
    if (series.display_name().empty() || series.value_type() == Series::VALUE_TYPE_UNSPECIFIED)
      return InvalidArgument("A time series needs a displayName and a valueType.");
    const auto [run, is_new] = known_.try_emplace(ParentOf(name));
    if (is_new) {
      ASSIGN_OR_RETURN(const auto all, transaction_->All<Series>(run->first));
      for (const Series& one : all) run->second[one.display_name()] = one;
    }
    if (const auto same = run->second.find(series.display_name()); same != run->second.end()) {
      series = same->second;
      return false;
    }
    series.clear_metadata();
    Status inserted = AllSeries().Insert(*transaction_, name, series);
    // A series that was renamed keeps the id of its first tag.
    if (absl::IsAlreadyExists(inserted) && BaseName(name) == SeriesIdOf(series.display_name()))
      inserted = AllSeries().Insert(*transaction_, name + resource::NewId(), series);
    RETURN_IF_ERROR(inserted);
    run->second[series.display_name()] = series;
    return true;
  }

 private:
  Transaction* transaction_;
  std::map<std::string, std::map<std::string, Series>> known_;
};

std::string IdIn(const vertex::CreateTensorboardTimeSeriesRequest& request) {
  const std::string& chosen = request.tensorboard_time_series_id();
  return chosen.empty() ? SeriesIdOf(request.tensorboard_time_series().display_name()) : chosen;
}

StatusOr<Series> CreateSeries(const Parts& parts,
                              const vertex::CreateTensorboardTimeSeriesRequest& request) {
  ASSIGN_OR_RETURN(const std::string name, AllSeries().NameFor(request.parent(), IdIn(request)));
  return parts.store->WriteFor<Series>([&](Transaction& transaction) -> StatusOr<Series> {
    Series series = request.tensorboard_time_series();
    ASSIGN_OR_RETURN(const bool is_new, SeriesMaker(&transaction).Add(name, series));
    if (is_new) return series;
    // In the code and the words that the uploader looks for.
    return InvalidArgument("A time series named {} already exists in this run.",
                           Quoted(series.display_name()));
  });
}

// Series that exist are given back, so that a folder can be uploaded again.
StatusOr<vertex::BatchCreateTensorboardTimeSeriesResponse> CreateManySeries(
    const Parts& parts, const vertex::BatchCreateTensorboardTimeSeriesRequest& request) {
  RETURN_IF_ERROR(CheckBatch(request.requests_size()));
  vertex::BatchCreateTensorboardTimeSeriesResponse response;
  RETURN_IF_ERROR(parts.store->Write([&](Transaction& transaction) {
    SeriesMaker maker(&transaction);
    for (const auto& one : request.requests()) {
      ASSIGN_OR_RETURN(const std::string name,
                       NameInBatch(AllSeries(), request.parent(), one.parent(), IdIn(one)));
      Series& series = *response.add_tensorboard_time_series() = one.tensorboard_time_series();
      RETURN_IF_ERROR(maker.Add(name, series).status());
    }
    return OkStatus();
  }));
  return response;
}

template <typename Request>
void AddDelete(const Parts& parts, std::string_view name, const Kind& kind,
               rpc::MethodTable& methods) {
  methods.Add<Request>(
      MethodName(name),
      [parts, kind = &kind](const rpc::Caller&, const Request& request) -> StatusOr<Operation> {
        ASSIGN_OR_RETURN(const std::string stored, kind->Canonical(request.name()));
        ASSIGN_OR_RETURN(Operation operation, kind->Delete(*parts.store, stored));
        parts.blobs.RemoveAllOf(stored);
        return operation;
      });
}

}  // namespace

void AddResourceMethods(const Parts& parts, rpc::MethodTable& methods) {
  using namespace vertex;  // NOLINT(google-build-using-namespace): for a table of its messages.
  store::Store* store = parts.store;
  methods.Bind(MethodName("CreateTensorboard"), CreateBoard, parts);
  CountedBoards().AddGet<GetTensorboardRequest, Tensorboard>(MethodName("GetTensorboard"), store,
                                                             methods);
  methods.Bind(MethodName("UpdateTensorboard"), UpdateBoard, parts);
  CountedBoards().AddList<ListTensorboardsRequest, ListTensorboardsResponse>(
      MethodName("ListTensorboards"), store, methods);
  methods.Bind(MethodName("ReadTensorboardSize"), ReadSize, parts);
  AddDelete<DeleteTensorboardRequest>(parts, "DeleteTensorboard", Boards(), methods);

  methods.Add<CreateTensorboardExperimentRequest>(
      MethodName("CreateTensorboardExperiment"), [store](const rpc::Caller&, const auto& request) {
        return Experiments().Create(*store, request.parent(), request.tensorboard_experiment_id(),
                                    request.tensorboard_experiment());
      });
  Experiments().AddGet<GetTensorboardExperimentRequest, TensorboardExperiment>(
      MethodName("GetTensorboardExperiment"), store, methods);
  Experiments().AddList<ListTensorboardExperimentsRequest, ListTensorboardExperimentsResponse>(
      MethodName("ListTensorboardExperiments"), store, methods);
  Experiments().AddUpdate(MethodName("UpdateTensorboardExperiment"),
                          &UpdateTensorboardExperimentRequest::tensorboard_experiment, store,
                          methods);
  AddDelete<DeleteTensorboardExperimentRequest>(parts, "DeleteTensorboardExperiment", Experiments(),
                                                methods);

  methods.Add<CreateTensorboardRunRequest>(
      MethodName("CreateTensorboardRun"), [store](const rpc::Caller&, const auto& request) {
        return Runs().Create(*store, request.parent(), request.tensorboard_run_id(),
                             request.tensorboard_run());
      });
  methods.Bind(MethodName("BatchCreateTensorboardRuns"), CreateRuns, parts);
  Runs().AddGet<GetTensorboardRunRequest, TensorboardRun>(MethodName("GetTensorboardRun"), store,
                                                          methods);
  Runs().AddList<ListTensorboardRunsRequest, ListTensorboardRunsResponse>(
      MethodName("ListTensorboardRuns"), store, methods);
  Runs().AddUpdate(MethodName("UpdateTensorboardRun"),
                   &UpdateTensorboardRunRequest::tensorboard_run, store, methods);
  AddDelete<DeleteTensorboardRunRequest>(parts, "DeleteTensorboardRun", Runs(), methods);

  methods.Bind(MethodName("CreateTensorboardTimeSeries"), CreateSeries, parts);
  methods.Bind(MethodName("BatchCreateTensorboardTimeSeries"), CreateManySeries, parts);
  AllSeries().AddGet<GetTensorboardTimeSeriesRequest, Series>(
      MethodName("GetTensorboardTimeSeries"), store, methods);
  AllSeries().AddList<ListTensorboardTimeSeriesRequest, ListTensorboardTimeSeriesResponse>(
      MethodName("ListTensorboardTimeSeries"), store, methods);
  AllSeries().AddUpdate(MethodName("UpdateTensorboardTimeSeries"),
                        &UpdateTensorboardTimeSeriesRequest::tensorboard_time_series, store,
                        methods);
  AddDelete<DeleteTensorboardTimeSeriesRequest>(parts, "DeleteTensorboardTimeSeries", AllSeries(),
                                                methods);
}

}  // namespace shunter::tensorboard
