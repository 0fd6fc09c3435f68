#include "services/legacy/ml_service.h"

#include "api/operations/refusal.h"
#include "api/resource/names.h"
#include "api/spec/check_job.h"
#include "api/spec/ignored_fields.h"
#include "api/spec/legacy_job.h"
#include "api/store/list.h"
#include "base/file.h"
#include "services/jobs/job_access.h"
#include "services/legacy/job_view.h"
#include "services/legacy/resumption.h"
#include "services/studies/study_state.h"
#include "services/tuning/records.h"

namespace shunter::legacy {
namespace {

// From `projects/PROJECT`, with or without more after it.
StatusOr<std::string> CollectionOf(const std::string& name) {
  Strings parts = Split(name, '/');
  parts.resize(2);
  RETURN_IF_ERROR(resource::CheckProject(parts[1]));
  return Format("projects/{}/jobs", resource::ProjectNumber(parts[1]));
}

// NOT_FOUND if its Vertex job has been deleted.
Status Refresh(const store::Snapshot& snapshot, ml::Job& job) {
  ASSIGN_OR_RETURN(const spec::AnyJob backing, tuning::GetWholeJob(snapshot, job.backing_job()));
  ShowProgress(backing,
               snapshot.Get<StudyRun>(studies::RunOf(job.backing_job())).value_or(StudyRun()), job);
  return OkStatus();
}

// The ignored fields of `legacy` that the job behind it will not name itself.
Strings IgnoredByConversion(const ml::Job& legacy, const vertex::CustomJob& backing) {
  Strings fields = spec::IgnoredFieldsOf(legacy);
  for (const std::string& named : spec::IgnoredFieldsOf(backing)) std::erase(fields, named);
  return fields;
}

class MlService {
 public:
  MlService(store::Store* store, const tuning::AllJobs* jobs, const spec::MachineTable* machines)
      : store_(store), jobs_(jobs), machines_(machines) {}

  StatusOr<ml::Job> Create(const rpc::Caller& caller, const ml::CreateJobRequest& request) const {
    spec::Diagnostics diagnostics;
    spec::Origins origins;
    spec::AnyJob converted = spec::ConvertLegacy(request.job(), diagnostics, origins);
    ASSIGN_OR_RETURN(const EarlierSearch earlier,
                     Resume(request.parent(), request.job(), converted));
    if (request.job().training_input().region().empty())
      spec::Site(&diagnostics, "trainingInput.region").Error("is missing. Give one.");
    for (spec::Diagnostic& found : spec::CheckJob(converted, *machines_, "jobSpec"))
      diagnostics.push_back(spec::Restated(std::move(found), origins));
    RETURN_IF_ERROR(operations::Refusal(diagnostics));
    ASSIGN_OR_RETURN(const spec::AnyJob backing,
                     Start(caller, request.parent(), request.job(), converted, earlier));
    ml::Job job = request.job();
    job.clear_training_output();
    ShowProgress(backing, {}, job);
    return job;
  }

  StatusOr<ml::ConvertedJob> CreateConverted(const rpc::Caller& caller,
                                             ml::ConvertedJob request) const {
    const std::string& id = request.job().job_id();
    if (id != spec::AsLegacyJobId(id)) return InvalidArgument("{} is no job id.", Quoted(id));
    spec::AnyJob converted = request.has_tuning_job() ? spec::AnyJob::Of(request.tuning_job())
                                                      : spec::AnyJob::Of(request.custom_job());
    ASSIGN_OR_RETURN(const EarlierSearch earlier,
                     Resume(request.parent(), request.job(), converted));
    ASSIGN_OR_RETURN(const spec::AnyJob backing,
                     Start(caller, request.parent(), request.job(), converted, earlier));
    if (backing.tuning) {
      *request.mutable_tuning_job() = backing.AsTuningJob();
    } else {
      *request.mutable_custom_job() = backing.common;
    }
    return request;
  }

  StatusOr<ml::Job> Get(const rpc::Caller& /*caller*/, const ml::JobRequest& request) const {
    const std::string& name = request.name();
    ASSIGN_OR_RETURN(ml::Job job, Stored(name));
    const Status read =
        store_->Read([&](const store::Snapshot& snapshot) { return Refresh(snapshot, job); });
    if (!read.ok()) return absl::IsNotFound(read) ? NoSuchJob(name) : read;
    return job;
  }

  StatusOr<ml::ListJobsResponse> List(const rpc::Caller& /*caller*/,
                                      const ml::ListJobsRequest& request) const {
    ASSIGN_OR_RETURN(const std::string collection, CollectionOf(request.parent()));
    ml::ListJobsResponse response;
    RETURN_IF_ERROR(store::List(
        *store_, {.collection = collection}, request, response,
        [](const store::Snapshot& snapshot, const auto& /*mask*/, google::protobuf::Message& job) {
          return Refresh(snapshot, static_cast<ml::Job&>(job));
        },
        store::Assembly::kBeforeFilter));
    return response;
  }

  StatusOr<google::protobuf::Empty> Cancel(const rpc::Caller& caller,
                                           const ml::JobRequest& request) const {
    ASSIGN_OR_RETURN(const ml::Job job, Stored(request.name()));
    const StatusOr<spec::AnyJob> backing = store_->ReadFor([&](const store::Snapshot& snapshot) {
      return tuning::GetBareJob(snapshot, job.backing_job());
    });
    RETURN_IF_ERROR(backing.status());
    RETURN_IF_ERROR(jobs::AuthorizeOnJob(caller, "cancel", backing->common));
    RETURN_IF_ERROR(jobs_->Cancel(caller, job.backing_job()));
    return google::protobuf::Empty();
  }

  StatusOr<ml::Job> Stored(const std::string& name) const {
    ASSIGN_OR_RETURN(const std::string collection, CollectionOf(name));
    StatusOr<ml::Job> job = store_->Get<ml::Job>(Format("{}/{}", collection, BaseName(name)));
    return absl::IsNotFound(job.status()) ? NoSuchJob(name) : std::move(job);
  }

 private:
  static Status NoSuchJob(const std::string& name) {
    return NotFound("There is no job {} in this project.", Quoted(BaseName(name)));
  }

  // If `requested` resumes a job, makes `converted` go on from that.
  StatusOr<EarlierSearch> Resume(const std::string& parent, const ml::Job& requested,
                                 spec::AnyJob& converted) const {
    const ml::HyperparameterSpec& asked = requested.training_input().hyperparameters();
    const std::string& id = asked.resume_previous_job_id();
    if (id.empty()) return EarlierSearch();
    StatusOr<EarlierSearch> earlier = [&]() -> StatusOr<EarlierSearch> {
      ASSIGN_OR_RETURN(const ml::Job previous, Stored(Format("{}/jobs/{}", parent, id)));
      return store_->ReadFor([&](const store::Snapshot& snapshot) {
        return GoOnFrom(snapshot, previous.backing_job(), asked, converted);
      });
    }();
    if (!absl::IsNotFound(earlier.status())) return earlier;
    return NotFound("resumePreviousJobId is {}, and this project has no such job.", Quoted(id));
  }

  StatusOr<spec::AnyJob> Start(const rpc::Caller& caller, const std::string& parent,
                               const ml::Job& requested, const spec::AnyJob& converted,
                               const EarlierSearch& earlier) const {
    ASSIGN_OR_RETURN(const std::string collection, CollectionOf(parent));
    RETURN_IF_ERROR(operations::CheckSize(requested));
    ml::Job job;
    job.set_name(Format("{}/{}", collection, requested.job_id()));
    job.set_job_id(requested.job_id());
    *job.mutable_training_input() = requested.training_input();
    *job.mutable_labels() = requested.labels();
    const auto claim_id = [&](store::Transaction& transaction, const vertex::CustomJob& backing) {
      if (const StatusOr<ml::Job> old = transaction.Get<ml::Job>(job.name());
          old.ok() && tuning::GetBareJob(transaction, old->backing_job()).ok())
        return AlreadyExists("A job with the id {} already exists. Choose another.", job.job_id());
      job.set_backing_job(backing.name());
      RETURN_IF_ERROR(PutEarlierTrials(transaction, backing.name(), earlier));
      // Before the job can start, and so write to the same log.
      jobs_->NoteIgnored(backing.name(), IgnoredByConversion(requested, backing));
      // A list is in the order of first storing.
      RETURN_IF_ERROR(transaction.Delete(job.name()));
      return transaction.Put(job);
    };
    return jobs_->Create(caller, Format("{}/locations/{}", parent, job.training_input().region()),
                         converted, claim_id);
  }

  store::Store* store_;
  const tuning::AllJobs* jobs_;
  const spec::MachineTable* machines_;
};

}  // namespace

void AddMlEngineMethods(store::Store* store, const tuning::AllJobs* jobs,
                        const spec::MachineTable* machines, rpc::MethodTable& methods) {
  const MlService service(store, jobs, machines);
  const auto method = [](std::string_view name) {
    return Format("shunter.ml.JobService/{}", name);
  };
  methods.Add<ml::CreateJobRequest>(method("CreateJob"),
                                    std::bind_front(&MlService::Create, service));
  methods.Add<ml::ConvertedJob>(method("CreateConvertedJob"),
                                std::bind_front(&MlService::CreateConverted, service));
  methods.Add<ml::JobRequest>(method("GetJob"), std::bind_front(&MlService::Get, service));
  methods.Add<ml::ListJobsRequest>(method("ListJobs"), std::bind_front(&MlService::List, service));
  methods.Add<ml::JobRequest>(method("CancelJob"), std::bind_front(&MlService::Cancel, service));
}

std::string BackingJobId(store::Store& store, const std::string& project, const std::string& id) {
  const StatusOr<ml::Job> job =
      store.Get<ml::Job>(Format("projects/{}/jobs/{}", resource::ProjectNumber(project), id));
  return job.ok() ? BaseName(job->backing_job()) : "";
}

}  // namespace shunter::legacy
