#include "services/models/endpoints/deployments.h"

#include "api/resource/names.h"
#include "api/store/owners.h"
#include "google/cloud/aiplatform/v1/endpoint_service.pb.h"
#include "services/models/endpoints/traffic.h"
#include "services/models/versions.h"

namespace shunter::models {
namespace {

StatusOr<vertex::Model> VersionOf(const store::Snapshot& snapshot, const Deployment& deployment) {
  const vertex::DeployedModel& deployed = deployment.deployed_model();
  return GetModel(snapshot, Format("{}@{}", deployed.model(), deployed.model_version_id()));
}

// `job` is empty if it has been deleted.
std::string DescribeEndOfJob(const std::string& name, const vertex::CustomJob& job) {
  if (job.state() == vertex::JOB_STATE_FAILED)
    return Format("Its job {} failed. {}", BaseName(name), job.error().message());
  return Format("Its job {} was {}.", BaseName(name), job.name().empty() ? "deleted" : "cancelled");
}

Status PutOnEndpoint(store::Transaction& transaction, const Deployment& deployment) {
  ASSIGN_OR_RETURN(auto endpoint, transaction.Get<vertex::Endpoint>(deployment.endpoint()));
  *endpoint.add_deployed_models() = deployment.deployed_model();
  ApplySplit(deployment.traffic_split(), deployment.deployed_model().id(), endpoint);
  RETURN_IF_ERROR(operations::Kind::Save(transaction, endpoint));
  vertex::DeployModelResponse response;
  *response.mutable_deployed_model() = deployment.deployed_model();
  return operations::Complete(transaction, deployment.operation(), response);
}

Status NoteServing(store::Transaction& transaction, Deployment deployment) {
  if (deployment.phase() == Deployment::STARTING)
    RETURN_IF_ERROR(PutOnEndpoint(transaction, deployment));
  deployment.set_phase(Deployment::DEPLOYED);
  deployment.set_job_has_served(true);
  return transaction.Put(deployment);
}

class LiveDeployment final : public Controller::Resource {
 public:
  LiveDeployment(Deployments::Parts parts, std::string name, Controller::Waker wake)
      : parts_(parts), name_(std::move(name)), wake_(std::move(wake)) {}

  StatusOr<std::optional<Nanos>> Reconcile() override {
    const StatusOr<Deployment> deployment = parts_.store->Get<Deployment>(name_);
    if (absl::IsNotFound(deployment.status())) return std::nullopt;
    RETURN_IF_ERROR(deployment.status());
    on_job_ = parts_.job_events->OnJob(deployment->job(), [wake = wake_](const auto&) { wake(); });
    const StatusOr<vertex::CustomJob> job = parts_.jobs->Get(deployment->job());
    RETURN_IF_ERROR(UnlessNotFound(job.status()));
    const bool is_live = job.ok() && !spec::HasEnded(job->state());
    RETURN_IF_ERROR(is_live ? FollowLiveJob(*deployment, *job)
                            : FollowEndedJob(*deployment, job.value_or(vertex::CustomJob())));
    return kNever;
  }

 private:
  using Change = std::function<Status(store::Transaction&, const Deployment&)>;

  // The model may have been undeployed since `seen` was read.
  Status Commit(const Deployment& seen, const Change& change) {
    RETURN_IF_ERROR(parts_.store->WriteUrgently([&](store::Transaction& transaction) {
      ASSIGN_OR_RETURN(const auto latest, transaction.Get<Deployment>(name_));
      return latest.phase() == seen.phase() ? change(transaction, latest) : OkStatus();
    }));
    parts_.operation_events->PublishDone(seen.operation());
    wake_();
    return OkStatus();
  }

  Status FollowLiveJob(const Deployment& deployment, const vertex::CustomJob& job) {
    if (deployment.phase() == Deployment::LEAVING) {
      return job.state() == vertex::JOB_STATE_CANCELLING ? OkStatus()
                                                         : parts_.reconciler->Cancel(job.name());
    }
    if (deployment.job_has_served() || parts_.dispatcher->HealthyReplicas(job.name()) == 0)
      return OkStatus();
    return Commit(deployment, NoteServing);
  }

  // `job` is empty if it has been deleted.
  Status FollowEndedJob(const Deployment& deployment, const vertex::CustomJob& job) {
    parts_.dispatcher->Forget(deployment.job());
    if (deployment.phase() == Deployment::LEAVING) {
      return Commit(deployment, [this](store::Transaction& transaction, const Deployment&) {
        return transaction.Delete(name_);
      });
    }
    if (deployment.phase() == Deployment::STARTING) {
      const Status reason = FailedPrecondition("The model was not deployed. {}",
                                               DescribeEndOfJob(deployment.job(), job));
      return Commit(deployment, [&](store::Transaction& transaction, const Deployment& latest) {
        return DismissDeployment(transaction, latest, reason);
      });
    }
    // One that was cancelled stays so, and one that never answered would fail again.
    const bool comes_back = job.state() == vertex::JOB_STATE_FAILED && deployment.job_has_served();
    return comes_back ? Replace(deployment, job) : OkStatus();
  }

  Status Replace(const Deployment& deployment, const vertex::CustomJob& failed) {
    const auto adopt = [&](store::Transaction& transaction, const vertex::CustomJob& made) {
      ASSIGN_OR_RETURN(auto latest, transaction.Get<Deployment>(name_));
      latest.set_job(made.name());
      latest.set_job_has_served(false);
      return transaction.Put(latest);
    };
    const store::ActingFor acting(deployment.member());
    const std::string parent = resource::ParentNameOf(failed.name());
    Status made;
    // The record of the caller's shell may have gone.
    for (const std::string& shell : {deployment.shell(), std::string()}) {
      made = parts_.jobs
                 ->Create({.shell = shell, .member = deployment.member()}, parent, failed, adopt)
                 .status();
      if (made.ok()) break;
    }
    if (made.ok()) wake_();
    return made;
  }

  const Deployments::Parts parts_;
  const std::string name_;
  const Controller::Waker wake_;
  jobs::JobEvents::Subscription on_job_;
};

StatusOr<Strings> StoredDeployments(store::Store& store, int64_t last_held) {
  Strings names;
  RETURN_IF_ERROR(store::FindLive<Deployment>(
      store, {.collection = kDeployments, .from = last_held + 1},
      [](const Deployment&) { return true; }, names));
  return names;
}

}  // namespace

const operations::Kind& Endpoints() {
  static const operations::Kind kKind(
      vertex::Endpoint::default_instance(), {"endpoints"},
      {.fixed = {"deployed_models", "dedicated_endpoint_enabled", "dedicated_endpoint_dns",
                 "network", "private_service_connect_config"}});
  return kKind;
}

StatusOr<std::vector<Deployment>> DeploymentsOf(const store::Snapshot& snapshot,
                                                const std::string& endpoint) {
  ASSIGN_OR_RETURN(auto deployments, snapshot.All<Deployment>(kDeployments));
  std::erase_if(deployments, [&](const Deployment& one) {
    return one.endpoint() != endpoint || one.phase() == Deployment::LEAVING;
  });
  return deployments;
}

StatusOr<Deployment> FindDeployment(const store::Snapshot& snapshot, const std::string& endpoint,
                                    const std::string& deployed_model_id) {
  ASSIGN_OR_RETURN(auto deployments, DeploymentsOf(snapshot, endpoint));
  for (Deployment& one : deployments) {
    if (one.deployed_model().id() == deployed_model_id) return std::move(one);
  }
  return NotFound("The endpoint {} has no deployed model {}.", endpoint, Quoted(deployed_model_id));
}

Status AddDeployment(store::Transaction& transaction, const Deployment& deployment) {
  ASSIGN_OR_RETURN(vertex::Model version, VersionOf(transaction, deployment));
  vertex::DeployedModelRef& place = *version.add_deployed_models();
  place.set_endpoint(deployment.endpoint());
  place.set_deployed_model_id(deployment.deployed_model().id());
  RETURN_IF_ERROR(PutVersion(transaction, std::move(version)));
  return transaction.Put(deployment);
}

Status DismissDeployment(store::Transaction& transaction, Deployment deployment,
                         const Status& reason) {
  ASSIGN_OR_RETURN(vertex::Model version, VersionOf(transaction, deployment));
  auto& places = *version.mutable_deployed_models();
  const auto left = std::ranges::remove_if(places, [&](const vertex::DeployedModelRef& place) {
    return place.endpoint() == deployment.endpoint() &&
           place.deployed_model_id() == deployment.deployed_model().id();
  });
  places.erase(left.begin(), left.end());
  RETURN_IF_ERROR(PutVersion(transaction, std::move(version)));
  RETURN_IF_ERROR(operations::Fail(transaction, deployment.operation(), reason));
  deployment.set_phase(Deployment::LEAVING);
  return transaction.Put(deployment);
}

Status CheckJobLives(const store::Snapshot& snapshot, const Deployment& deployment) {
  const auto job = snapshot.Get<vertex::CustomJob>(deployment.job());
  RETURN_IF_ERROR(UnlessNotFound(job.status()));
  if (job.ok() && !spec::HasEnded(job->state())) return OkStatus();
  return Unavailable("The deployed model {} is down; deploy it again. {}",
                     deployment.deployed_model().id(),
                     DescribeEndOfJob(deployment.job(), job.value_or(vertex::CustomJob())));
}

Deployments::Deployments(Parts parts, int64_t last_held)
    : controller_({.scan = [=] { return StoredDeployments(*parts.store, last_held); },
                   .load =
                       [=](const std::string& name, const Controller::Waker& wake) {
                         return Controller::Loaded(
                             std::make_unique<LiveDeployment>(parts, name, wake));
                       }}) {}

}  // namespace shunter::models
