#include "services/studies/vizier_service.h"

#include <absl/cleanup/cleanup.h>
#include <google/protobuf/empty.pb.h>

#include <ranges>
#include <set>

#include "api/operations/kind.h"
#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "api/spec/check_study.h"
#include "api/store/owners.h"
#include "base/file.h"
#include "base/recent_cache.h"
#include "services/studies/study_stopping.h"
#include "services/studies/trial_requests.h"
#include "services/studies/trial_stopping.h"

namespace shunter::studies {
namespace {

using google::longrunning::Operation;
using google::protobuf::Empty;
using store::Snapshot;
using store::Transaction;
using vertex::Study;
using vertex::Trial;

constexpr const char* kStudies = "studies";
constexpr size_t kLargestTrialList = size_t{128} << 20U;

const operations::Kind& Studies() {
  static const operations::Kind kKind(Study::default_instance(), {kStudies});
  return kKind;
}

const operations::Kind& Trials() {
  static const operations::Kind kKind(Trial::default_instance(), {kStudies, "trials"});
  return kKind;
}

StatusOr<std::string> StudiesIn(const std::string& parent) {
  ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(parent));
  return Format("{}/{}", place.Parent(), kStudies);
}

StatusOr<Study> Named(const Snapshot& snapshot, const std::string& collection,
                      const std::string& display_name) {
  Study study;
  bool found = false;
  RETURN_IF_ERROR(snapshot.Scan({.collection = collection}, study, [&](int64_t /*position*/) {
    found = study.display_name() == display_name;
    return !found;
  }));
  if (found) return study;
  return NotFound("There is no study with the display name {}.", Quoted(display_name));
}

// A study, opened for one request that has it to itself.
struct Visit {
  Status Store(Transaction& transaction) const {
    for (const size_t i : changed) RETURN_IF_ERROR(transaction.Put(state.trials[i]));
    for (const std::string& trial : handed_out)
      RETURN_IF_ERROR(store::SetOwner(transaction, trial, store::ActingFor::Member()));
    return transaction.Put(state.run);
  }

  Study study;
  StudyState state;
  // Indexes of the study's trials.
  std::vector<size_t> changed;
  // The trials that the caller is to run, which somebody else may have asked for.
  Strings handed_out;
  // The study state has every trial that the store has.
  bool whole = false;
};

enum class Load : uint8_t { kNoTrials, kAllTrials };

class Vizier {
 public:
  Vizier(store::Store* store, projects::Projects* projects) : store_(store), projects_(projects) {}

  StatusOr<Study> CreateStudy(const vertex::CreateStudyRequest& request) {
    ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
    RETURN_IF_ERROR(operations::CheckSize(request.study()));
    RETURN_IF_ERROR(operations::Refusal(spec::CheckStudy(request.study())));
    RETURN_IF_ERROR(projects_->Use(place.project).status());
    Study study;
    study.set_name(Format("{}/{}/{}", place.Parent(), kStudies, resource::NewId()));
    study.set_display_name(request.study().display_name());
    *study.mutable_study_spec() = request.study().study_spec();
    study.set_state(Study::ACTIVE);
    *study.mutable_create_time() = resource::ToTimestamp(NowNanos());
    RETURN_IF_ERROR(store_->Write([&](Transaction& transaction) {
      // The SDK's create_or_load relies on this error.
      const StatusOr<Study> rival =
          Named(transaction, ParentOf(study.name()), study.display_name());
      if (rival.ok()) {
        return AlreadyExists("The study {} already has the display name {}.", rival->name(),
                             Quoted(study.display_name()));
      }
      if (!absl::IsNotFound(rival.status())) return rival.status();
      RETURN_IF_ERROR(transaction.Put(study));
      return transaction.Put(StudyState::New(study.name(), study.study_spec()).run);
    }));
    return study;
  }

  StatusOr<Study> LookupStudy(const vertex::LookupStudyRequest& request) {
    ASSIGN_OR_RETURN(const std::string collection, StudiesIn(request.parent()));
    return store_->ReadFor([&](const Snapshot& snapshot) {
      return Named(snapshot, collection, request.display_name());
    });
  }

  StatusOr<Empty> DeleteStudy(const vertex::DeleteStudyRequest& request) {
    return InStudy<Empty>(request.name(), Load::kNoTrials,
                          [&](Visit& visit) { return Remove(visit, visit.study.name()); });
  }

  StatusOr<Operation> SuggestTrials(const vertex::SuggestTrialsRequest& request) {
    const auto is_callers = [this](const Trial& trial) {
      const StatusOr<std::string> owner = store_->ReadFor(
          [&](const Snapshot& snapshot) { return store::OwnerOf(snapshot, trial.name()); });
      return owner.ok() && *owner == store::ActingFor::Member();
    };
    return InStudy<Operation>(
        request.parent(), Load::kAllTrials, [&](Visit& visit) -> StatusOr<Operation> {
          ASSIGN_OR_RETURN(const vertex::SuggestTrialsResponse response,
                           Suggest(request, visit.study, visit.state, visit.changed, is_callers));
          for (const Trial& trial : response.trials()) visit.handed_out.push_back(trial.name());
          visit.study.set_state(response.study_state());
          vertex::SuggestTrialsMetadata metadata;
          metadata.set_client_id(request.client_id());
          return Conclude(visit, visit.study.name(), metadata, response);
        });
  }

  StatusOr<Trial> CreateTrial(const vertex::CreateTrialRequest& request) {
    RETURN_IF_ERROR(operations::CheckSize(request.trial()));
    return InStudy<Trial>(request.parent(), Load::kNoTrials, [&](Visit& visit) -> StatusOr<Trial> {
      ASSIGN_OR_RETURN(Trial trial, AddOwnTrial(request.trial(), visit.state));
      visit.changed.push_back(visit.state.trials.size() - 1);
      RETURN_IF_ERROR(store_->Write([&](Transaction& writer) { return visit.Store(writer); }));
      return trial;
    });
  }

  // The SDK's Study.trials() reads one page and names no size, so such a page has them all.
  StatusOr<vertex::ListTrialsResponse> ListTrials(const vertex::ListTrialsRequest& request) {
    ASSIGN_OR_RETURN(store::Range range, Trials().RangeIn(*store_, request.parent()));
    range.oldest_first = true;
    vertex::ListTrialsRequest next = request;
    if (request.page_size() == 0) next.set_page_size(INT32_MAX);
    vertex::ListTrialsResponse response;
    size_t bytes = 0;
    do {
      vertex::ListTrialsResponse page;
      RETURN_IF_ERROR(store::List(*store_, range, next, page));
      bytes += page.ByteSizeLong();
      for (Trial& trial : *page.mutable_trials()) *response.add_trials() = std::move(trial);
      next.set_page_token(page.next_page_token());
    } while (request.page_size() == 0 && !next.page_token().empty() && bytes < kLargestTrialList);
    response.set_next_page_token(next.page_token());
    return response;
  }

  StatusOr<Empty> DeleteTrial(const vertex::DeleteTrialRequest& request) {
    return InTrial<Empty>(request.name(), Load::kNoTrials,
                          [&](Visit& visit, Trial& trial) { return Remove(visit, trial.name()); });
  }

  StatusOr<Trial> AddTrialMeasurement(const vertex::AddTrialMeasurementRequest& request) {
    return Change(request.trial_name(), [&](Visit& visit, Trial& trial) {
      return AddMeasurement(request.measurement(), visit.state, trial);
    });
  }

  StatusOr<Trial> CompleteTrial(const vertex::CompleteTrialRequest& request) {
    ASSIGN_OR_RETURN(const std::string name, Trials().Canonical(request.name()));
    ASSIGN_OR_RETURN(const Study study, store_->Get<Study>(resource::ParentNameOf(name)));
    const bool revises = RevisesPredictions(study.study_spec());
    const auto complete = [&](Visit& visit, Trial& trial) {
      RETURN_IF_ERROR(Complete(request, visit.state, trial));
      if (revises && !HasPrediction(visit.state, trial))
        std::ranges::copy(RevisePredictions(visit.state), std::back_inserter(visit.changed));
      return OkStatus();
    };
    return Change(name, complete, revises ? Load::kAllTrials : Load::kNoTrials);
  }

  StatusOr<Trial> StopTrial(const vertex::StopTrialRequest& request) {
    return Change(request.name(), [&](Visit& visit, Trial& trial) {
      if (!spec::HasEnded(trial.state())) Stop(visit.state, trial);
      return OkStatus();
    });
  }

  StatusOr<Operation> CheckTrialEarlyStoppingState(
      const vertex::CheckTrialEarlyStoppingStateRequest& request) {
    const auto check = [&](Visit& visit, Trial& trial) -> StatusOr<Operation> {
      RETURN_IF_ERROR(CheckOpen(trial));
      const Nanos created = resource::FromTimestamp(visit.study.create_time());
      if (AllowanceOf(visit.state, created, NowNanos()).interrupts) Stop(visit.state, trial);
      vertex::CheckTrialEarlyStoppingStateResponse response;
      response.set_should_stop(trial.state() == Trial::STOPPING ||
                               StopIfLosing(visit.state, trial));
      vertex::CheckTrialEarlyStoppingStateMetatdata metadata;
      metadata.set_study(visit.study.name());
      metadata.set_trial(trial.name());
      return Conclude(visit, trial.name(), metadata, response);
    };
    return InTrial<Operation>(request.trial_name(), Load::kAllTrials, check);
  }

  StatusOr<vertex::ListOptimalTrialsResponse> ListOptimalTrials(
      const vertex::ListOptimalTrialsRequest& request) {
    return InStudy<vertex::ListOptimalTrialsResponse>(
        request.parent(), Load::kAllTrials, [&](Visit& visit) {
          vertex::ListOptimalTrialsResponse response;
          for (const size_t i : spec::OptimalOf(visit.state.spec, visit.state.trials))
            *response.add_optimal_trials() = visit.state.trials[i];
          return response;
        });
  }

 private:
  StatusOr<Empty> Remove(Visit& visit, const std::string& name) {
    visit.whole = false;
    RETURN_IF_ERROR(store_->Write([&](Transaction& transaction) {
      RETURN_IF_ERROR(transaction.DeleteBelow(name));
      return transaction.Delete(name);
    }));
    return Empty();
  }

  // Requests to one study take turns. Other studies, and the store's writer, do not wait for it.
  template <typename Answer>
  StatusOr<Answer> InStudy(const std::string& given_name, Load load,
                           const std::function<StatusOr<Answer>(Visit&)>& work) {
    ASSIGN_OR_RETURN(const std::string name, Studies().Canonical(given_name));
    {
      const MutexLock lock(mutex_);
      while (!busy_.insert(name).second) freed_.Wait(mutex_);
    }
    const absl::Cleanup leave = [&] {
      const MutexLock lock(mutex_);
      busy_.erase(name);
      freed_.NotifyAll();
    };
    ASSIGN_OR_RETURN(Visit visit, Open(name, load));
    StatusOr<Answer> answer = work(visit);
    // After an error the study state may hold changes that were not stored.
    visit.changed.clear();
    visit.handed_out.clear();
    if (answer.ok() && visit.whole) recent_.Put(name, std::move(visit));
    return answer;
  }

  StatusOr<Visit> Open(const std::string& name, Load load) {
    if (std::optional<Visit> kept = recent_.Take(name)) return *std::move(kept);
    Visit visit{.whole = load == Load::kAllTrials};
    RETURN_IF_ERROR(store_->Read([&](const Snapshot& snapshot) {
      ASSIGN_OR_RETURN(visit.study, snapshot.Get<Study>(name));
      ASSIGN_OR_RETURN(visit.state, StudyState::Open(snapshot, name, visit.study.study_spec()));
      return visit.whole ? visit.state.LoadTrials(snapshot) : OkStatus();
    }));
    return visit;
  }

  // The trial is in the study state, and is counted as changed.
  template <typename Answer>
  StatusOr<Answer> InTrial(const std::string& given_name, Load load,
                           const std::function<StatusOr<Answer>(Visit&, Trial&)>& work) {
    ASSIGN_OR_RETURN(const std::string name, Trials().Canonical(given_name));
    return InStudy<Answer>(
        resource::ParentNameOf(name), load, [&](Visit& visit) -> StatusOr<Answer> {
          std::vector<Trial>& trials = visit.state.trials;
          // The newest are the ones that are asked for.
          const auto found = std::ranges::find(trials | std::views::reverse, name, &Trial::name);
          const size_t index = found == trials.rend() ? trials.size() : trials.rend() - found - 1;
          if (index == trials.size()) {
            ASSIGN_OR_RETURN(trials.emplace_back(), store_->Get<Trial>(name));
          }
          visit.changed.push_back(index);
          return work(visit, trials[index]);
        });
  }

  StatusOr<Trial> Change(const std::string& name,
                         const std::function<Status(Visit&, Trial&)>& change,
                         Load load = Load::kNoTrials) {
    return InTrial<Trial>(name, load, [&](Visit& visit, Trial& trial) -> StatusOr<Trial> {
      RETURN_IF_ERROR(change(visit, trial));
      RETURN_IF_ERROR(store_->Write([&](Transaction& writer) { return visit.Store(writer); }));
      return trial;
    });
  }

  // Stores the visit's changes, and with them the operation that tells of them.
  StatusOr<Operation> Conclude(const Visit& visit, const std::string& parent, auto metadata,
                               const google::protobuf::Message& response) {
    *metadata.mutable_generic_metadata() = operations::MetadataNow();
    Operation operation;
    RETURN_IF_ERROR(store_->Write([&](Transaction& transaction) {
      ASSIGN_OR_RETURN(operation, operations::RecordDone(transaction, parent, metadata, response));
      RETURN_IF_ERROR(transaction.Put(visit.study));
      return visit.Store(transaction);
    }));
    return operation;
  }

  store::Store* store_;
  projects::Projects* projects_;
  Mutex mutex_;
  CondVar freed_;
  std::set<std::string> busy_ ABSL_GUARDED_BY(mutex_);
  // Whole studies that no request has open, as they are stored. A large one takes longer to read
  // than to search.
  RecentCache<Visit> recent_{16};
};

}  // namespace

void AddVizierMethods(store::Store* store, projects::Projects* projects,
                      rpc::MethodTable& methods) {
  const auto vizier = std::make_shared<Vizier>(store, projects);
  const std::string service = "google.cloud.aiplatform.v1.VizierService/";
  Studies().AddGet<vertex::GetStudyRequest, Study>(service + "GetStudy", store, methods);
  Studies().AddList<vertex::ListStudiesRequest, vertex::ListStudiesResponse>(
      service + "ListStudies", store, methods);
  Trials().AddGet<vertex::GetTrialRequest, Trial>(service + "GetTrial", store, methods);
  const auto add = [&]<typename Answer, typename Request>(
                       const char* name, Answer (Vizier::*method)(const Request&)) {
    methods.Add<Request>(service + name,
                         [vizier, method](const rpc::Caller&, const Request& request) {
                           return ((*vizier).*method)(request);
                         });
  };
  add("CreateStudy", &Vizier::CreateStudy);
  add("LookupStudy", &Vizier::LookupStudy);
  add("DeleteStudy", &Vizier::DeleteStudy);
  add("SuggestTrials", &Vizier::SuggestTrials);
  add("CreateTrial", &Vizier::CreateTrial);
  add("ListTrials", &Vizier::ListTrials);
  add("DeleteTrial", &Vizier::DeleteTrial);
  add("AddTrialMeasurement", &Vizier::AddTrialMeasurement);
  add("CompleteTrial", &Vizier::CompleteTrial);
  add("StopTrial", &Vizier::StopTrial);
  add("CheckTrialEarlyStoppingState", &Vizier::CheckTrialEarlyStoppingState);
  add("ListOptimalTrials", &Vizier::ListOptimalTrials);
}

}  // namespace shunter::studies
