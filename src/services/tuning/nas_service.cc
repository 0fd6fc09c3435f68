#include "services/tuning/nas_service.h"

#include <algorithm>

#include "api/operations/refusal.h"
#include "api/resource/fields.h"
#include "api/spec/nas_shape.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "services/tuning/inheritance.h"
#include "services/tuning/records.h"

namespace shunter::tuning {
namespace {

using vertex::NasJob;
using vertex::Trial;

Status PutCopies(store::Transaction& transaction, const std::string& collection,
                 std::vector<Trial>& trials) {
  for (size_t i = 0; i < trials.size(); ++i) {
    trials[i].set_name(Format("{}/{}", collection, i + 1));
    RETURN_IF_ERROR(transaction.Put(trials[i]));
  }
  return OkStatus();
}

StatusOr<vertex::NasTrialDetail> DetailWithSecondStage(const store::Snapshot& snapshot,
                                                       const std::string& job_name,
                                                       const Trial& trial) {
  const StatusOr<Trial> trained =
      snapshot.Get<Trial>(Format("{}/{}", studies::TrialsOf(SecondStageOf(job_name)), trial.id()));
  if (!absl::IsNotFound(trained.status())) RETURN_IF_ERROR(trained.status());
  return spec::DetailOf(job_name, trial, trained.ok() ? &*trained : nullptr);
}

// A token names the last trial that was given, so pages hold steady while trials end. It also tells
// whether that page had a size, for Google's client asks for a page of 0 once it has enough. That
// gets no trials, and a token with which any other caller goes on.
constexpr std::string_view kAfterSizedPage = "sized-";
constexpr std::string_view kAfterDefaultPage = "after-";

Status FillPage(const store::Snapshot& snapshot, const spec::AnyJob& job,
                const vertex::ListNasTrialDetailsRequest& request,
                vertex::ListNasTrialDetailsResponse& response) {
  constexpr int kDefaultPageSize = 100;
  constexpr int kLargestPageSize = 1000;
  // gRPC clients refuse a message over 4 MiB by default.
  constexpr size_t kLargestPageBytes = size_t{3} << 20U;
  const int wanted = request.page_size();
  if (wanted < 0) return InvalidArgument("pageSize is negative.");
  std::string_view last = request.page_token();
  if (ConsumePrefix(last, kAfterSizedPage) && wanted == 0) {
    response.set_next_page_token(Format("{}{}", kAfterDefaultPage, last));
    return OkStatus();
  }
  ConsumePrefix(last, kAfterDefaultPage);
  const std::string& name = job.common.name();
  ASSIGN_OR_RETURN(const auto trials, snapshot.All<Trial>(studies::TrialsOf(name)));
  const std::vector<size_t> order = spec::BestFirst(spec::StudyOf(job.AsNasJob()), trials);
  auto next = order.begin();
  if (!request.page_token().empty()) {
    next = std::ranges::find_if(order, [&](size_t i) { return trials[i].id() == last; });
    if (next == order.end()) return InvalidArgument("The page token is not from this job's list.");
    ++next;
  }
  const int size = wanted == 0 ? kDefaultPageSize : std::min(wanted, kLargestPageSize);
  for (size_t bytes = 0; next != order.end(); ++next) {
    if (response.nas_trial_details_size() == size || bytes > kLargestPageBytes) {
      response.set_next_page_token(
          Format("{}{}", wanted == 0 ? kAfterDefaultPage : kAfterSizedPage, trials[next[-1]].id()));
      break;
    }
    ASSIGN_OR_RETURN(*response.add_nas_trial_details(),
                     DetailWithSecondStage(snapshot, name, trials[*next]));
    bytes += response.nas_trial_details().rbegin()->ByteSizeLong();
  }
  return OkStatus();
}

class NasService {
 public:
  NasService(const Parts& parts, const jobs::JobService* jobs, const TuningService* service)
      : parts_(parts), jobs_(jobs), service_(service) {}

  StatusOr<NasJob> Create(const rpc::Caller& caller,
                          const vertex::CreateNasJobRequest& request) const {
    ASSIGN_OR_RETURN(const resource::Name place, resource::ParseParent(request.parent()));
    // Only what a caller may set is taken, so a job that was read back can be sent again.
    const NasJob& requested = request.nas_job();
    NasJob job;
    job.set_display_name(requested.display_name());
    *job.mutable_labels() = requested.labels();
    *job.mutable_nas_job_spec() = requested.nas_job_spec();
    if (requested.has_encryption_spec())
      *job.mutable_encryption_spec() = requested.encryption_spec();
    RETURN_IF_ERROR(operations::CheckSize(job));
    std::vector<Trial> inherited;
    std::vector<Trial> listed;
    RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
      ASSIGN_OR_RETURN(inherited, Resume(snapshot, place.Parent(), job));
      ASSIGN_OR_RETURN(listed, TrialsToRetrain(snapshot, place.Parent(), job));
      return OkStatus();
    }));
    spec::AnyJob any = spec::AnyJob::Of(job);
    ASSIGN_OR_RETURN(const JobRun run, Prepare(caller, place, any));

    const auto store = [&](store::Transaction& transaction, const vertex::CustomJob& made) {
      RETURN_IF_ERROR(PutSpace(transaction, made.name(), job.nas_job_spec().search_space_spec()));
      RETURN_IF_ERROR(PutCopies(transaction, InheritedTrialsOf(made.name()), inherited));
      RETURN_IF_ERROR(PutCopies(transaction, ListedTrialsOf(made.name()), listed));
      if (!spec::AlgorithmOf(job).has_train_trial_spec()) return OkStatus();
      return transaction.Put(FirstRun(SecondStageOf(made.name()), run));
    };
    RETURN_IF_ERROR(service_->Begin(caller, place, run, store, any));
    return any.AsNasJob();
  }

  StatusOr<vertex::NasTrialDetail> GetDetail(
      const rpc::Caller& /*caller*/, const vertex::GetNasTrialDetailRequest& request) const {
    const std::string collection = ParentOf(request.name());
    if (BaseName(collection) != "nasTrialDetails")
      return InvalidArgument("{} does not end in /nasTrialDetails/ID.", Quoted(request.name()));
    ASSIGN_OR_RETURN(const std::string name, NasJobs().Canonical(ParentOf(collection)));
    return parts_.store->ReadFor(
        [&](const store::Snapshot& snapshot) -> StatusOr<vertex::NasTrialDetail> {
          RETURN_IF_ERROR(GetBareJob(snapshot, name).status());
          ASSIGN_OR_RETURN(const auto trial,
                           snapshot.Get<Trial>(
                               Format("{}/{}", studies::TrialsOf(name), BaseName(request.name()))));
          return DetailWithSecondStage(snapshot, name, trial);
        });
  }

  StatusOr<vertex::ListNasTrialDetailsResponse> ListDetails(
      const rpc::Caller& /*caller*/, const vertex::ListNasTrialDetailsRequest& request) const {
    ASSIGN_OR_RETURN(const std::string name, NasJobs().Canonical(request.parent()));
    ASSIGN_OR_RETURN(const spec::AnyJob job, service_->Find(name));
    vertex::ListNasTrialDetailsResponse response;
    RETURN_IF_ERROR(parts_.store->Read([&](const store::Snapshot& snapshot) {
      return FillPage(snapshot, job, request, response);
    }));
    return response;
  }

 private:
  // Both stages, so that a week of searching does not end in a second stage that cannot run.
  StatusOr<JobRun> Prepare(const rpc::Caller& caller, const resource::Name& place,
                           spec::AnyJob& job) const {
    ASSIGN_OR_RETURN(jobs::JobRecord search, jobs_->Prepare(caller, place, job));
    for (const vertex::CustomJobSpec* stage : job.Specs()) {
      if (stage != &job.common.job_spec()) {
        spec::AnyJob second{.common = job.common};
        *second.common.mutable_job_spec() = *stage;
        ASSIGN_OR_RETURN(const jobs::JobRecord train, jobs_->Prepare(caller, place, second));
        if (train.run.has_verdict()) *search.run.mutable_verdict() = train.run.verdict();
      }
      const std::string& output = stage->base_output_directory().output_uri_prefix();
      if (output.empty()) continue;
      const std::string obstacle = WhyNotWritable(parts_.paths->FolderOfUri(output));
      if (!obstacle.empty())
        return FailedPrecondition("Trials cannot write to {}: {}", output, obstacle);
    }
    return search.run;
  }

  Parts parts_;
  const jobs::JobService* jobs_;
  const TuningService* service_;
};

}  // namespace

void AddNasMethods(const Parts& parts, const jobs::JobService* jobs, const TuningService* service,
                   rpc::MethodTable& methods) {
  const NasService nas(parts, jobs, service);
  const std::string prefix = "google.cloud.aiplatform.v1.JobService/";
  methods.Add<vertex::CreateNasJobRequest>(prefix + "CreateNasJob",
                                           std::bind_front(&NasService::Create, nas));
  methods.Add<vertex::GetNasTrialDetailRequest>(prefix + "GetNasTrialDetail",
                                                std::bind_front(&NasService::GetDetail, nas));
  methods.Add<vertex::ListNasTrialDetailsRequest>(prefix + "ListNasTrialDetails",
                                                  std::bind_front(&NasService::ListDetails, nas));
}

}  // namespace shunter::tuning
