#include "services/models/evaluations.h"

#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/file.h"
#include "google/cloud/aiplatform/v1/model_service.pb.h"
#include "services/models/model_methods.h"
#include "services/models/versions.h"

namespace shunter::models {
namespace {

using Evaluation = vertex::ModelEvaluation;
using Slice = vertex::ModelEvaluationSlice;

constexpr int kMaxSlicesInCall = 50;

std::string EvaluationsOf(const vertex::Model& version) {
  return VersionedName(version) + "/evaluations";
}

// A name without a version may mean any, since the SDK leaves it out.
StatusOr<Evaluation> FindEvaluation(const store::Snapshot& snapshot, const std::string& name) {
  if (BaseName(ParentOf(name)) != "evaluations")
    return InvalidArgument("{} is not MODEL/evaluations/ID.", Quoted(name));
  const std::string model = resource::ParentNameOf(name);
  ASSIGN_OR_RETURN(const vertex::Model named, GetModel(snapshot, model));
  std::vector<vertex::Model> versions = {named};
  if (!Contains(model, "@")) {
    ASSIGN_OR_RETURN(versions, AllVersions(snapshot, named.name()));
  }
  for (const vertex::Model& version : versions) {
    auto found = snapshot.Get<Evaluation>(JoinPath(EvaluationsOf(version), BaseName(name)));
    if (!absl::IsNotFound(found.status())) return found;
  }
  return NotFound("There is no evaluation {}.", name);
}

template <typename Resource>
Status PutNew(store::Transaction& transaction, const std::string& collection, Resource& resource) {
  RETURN_IF_ERROR(operations::CheckSize(resource));
  resource.set_name(JoinPath(collection, resource::NewId()));
  *resource.mutable_create_time() = resource::ToTimestamp(NowNanos());
  return transaction.Put(resource);
}

StatusOr<Evaluation> ImportEvaluation(store::Store* const& store,
                                      const vertex::ImportModelEvaluationRequest& request) {
  if (!request.has_model_evaluation()) return InvalidArgument("modelEvaluation is missing.");
  Evaluation evaluation = request.model_evaluation();
  RETURN_IF_ERROR(store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(const vertex::Model version, GetModel(transaction, request.parent()));
    return PutNew(transaction, EvaluationsOf(version), evaluation);
  }));
  return evaluation;
}

StatusOr<vertex::BatchImportModelEvaluationSlicesResponse> ImportSlices(
    store::Store* const& store, const vertex::BatchImportModelEvaluationSlicesRequest& request) {
  if (request.model_evaluation_slices_size() > kMaxSlicesInCall)
    return InvalidArgument("One call imports at most {} slices. Make several.", kMaxSlicesInCall);
  vertex::BatchImportModelEvaluationSlicesResponse response;
  RETURN_IF_ERROR(store->Write([&](store::Transaction& transaction) {
    ASSIGN_OR_RETURN(const Evaluation evaluation, FindEvaluation(transaction, request.parent()));
    for (Slice slice : request.model_evaluation_slices()) {
      RETURN_IF_ERROR(PutNew(transaction, evaluation.name() + "/slices", slice));
      response.add_imported_model_evaluation_slices(slice.name());
    }
    return OkStatus();
  }));
  return response;
}

StatusOr<Evaluation> GetEvaluation(store::Store& store, const std::string& name) {
  return store.ReadFor(
      [&](const store::Snapshot& snapshot) { return FindEvaluation(snapshot, name); });
}

StatusOr<Slice> GetSlice(store::Store* const& store,
                         const vertex::GetModelEvaluationSliceRequest& request) {
  const std::string& name = request.name();
  if (BaseName(ParentOf(name)) != "slices")
    return InvalidArgument("{} is not EVALUATION/slices/ID.", Quoted(name));
  ASSIGN_OR_RETURN(const Evaluation evaluation,
                   GetEvaluation(*store, resource::ParentNameOf(name)));
  return store->Get<Slice>(Format("{}/slices/{}", evaluation.name(), BaseName(name)));
}

StatusOr<vertex::ListModelEvaluationsResponse> ListEvaluations(
    store::Store* const& store, const vertex::ListModelEvaluationsRequest& request) {
  ASSIGN_OR_RETURN(const auto version, store->ReadFor([&](const store::Snapshot& snapshot) {
    return GetModel(snapshot, request.parent());
  }));
  vertex::ListModelEvaluationsResponse response;
  RETURN_IF_ERROR(store::List(*store, {.collection = EvaluationsOf(version)}, request, response));
  return response;
}

StatusOr<vertex::ListModelEvaluationSlicesResponse> ListSlices(
    store::Store* const& store, const vertex::ListModelEvaluationSlicesRequest& request) {
  ASSIGN_OR_RETURN(const Evaluation evaluation, GetEvaluation(*store, request.parent()));
  vertex::ListModelEvaluationSlicesResponse response;
  RETURN_IF_ERROR(store::List(*store,
                              {.collection = evaluation.name() + "/slices", .oldest_first = true},
                              request, response));
  return response;
}

}  // namespace

void AddEvaluationMethods(store::Store* store, rpc::MethodTable& methods) {
  methods.Bind(ModelMethod("ImportModelEvaluation"), ImportEvaluation, store);
  methods.Bind(ModelMethod("BatchImportModelEvaluationSlices"), ImportSlices, store);
  methods.Add<vertex::GetModelEvaluationRequest>(ModelMethod("GetModelEvaluation"),
                                                 [store](const rpc::Caller&, const auto& request) {
                                                   return GetEvaluation(*store, request.name());
                                                 });
  methods.Bind(ModelMethod("GetModelEvaluationSlice"), GetSlice, store);
  methods.Bind(ModelMethod("ListModelEvaluations"), ListEvaluations, store);
  methods.Bind(ModelMethod("ListModelEvaluationSlices"), ListSlices, store);
}

}  // namespace shunter::models
