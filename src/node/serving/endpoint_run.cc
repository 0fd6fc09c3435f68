#include "node/serving/endpoint_run.h"

#include <thread>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/mutex.h"
#include "base/process.h"
#include "node/remote/service_link.h"

namespace shunter::serving {
namespace {

// So many requests are with the server at once.
constexpr int kMaxCarriers = 16;

Call AnswerOf(const ModelServer& server, const Call& call) {
  StatusOr<ModelServer::Answer> answer =
      server.Predict(call.headers, Base64Decode(call.body).value_or(""));
  if (answer.ok() && answer->body.size() > kLargestAnswer)
    answer = Internal("The answer of the model's server is over {} MiB.", kLargestAnswer >> 20U);
  if (!answer.ok()) {
    answer = ModelServer::Answer{.status = absl::IsDeadlineExceeded(answer.status()) ? 504 : 502,
                                 .headers = {{"content-type", "text/plain"}},
                                 .body = MessageOf(answer.status())};
  }
  return {.id = call.id,
          .status = answer->status,
          .headers = std::move(answer->headers),
          .body = Base64Encode(answer->body)};
}

class EndpointRun : public std::enable_shared_from_this<EndpointRun> {
 public:
  EndpointRun(const Plan* plan, std::shared_ptr<ModelServer> server, remote::Ticket ticket)
      : plan_(plan), server_(std::move(server)), ticket_(std::move(ticket)) {}

  Status Run() {
    RETURN_IF_ERROR(server_->EnsureReady().status());
    SetHealth(true);
    AddCarrier();
    std::thread([self = shared_from_this()] { self->KeepReporting(); }).detach();
    Status end = Monitor();
    SetHealth(false);
    // The service then need not wait to learn that no answer will come.
    const MutexLock lock(mutex_);
    const auto is_told = [this] {
      mutex_.AssumeHeld();
      return reported_change_ == change_;
    };
    changed_.Await(mutex_, is_told, kSecond);
    return end;
  }

 private:
  // As on Vertex, a server that is unhealthy gets no requests, and only one that has died is
  // started again.
  Status Monitor() {
    for (int misses = 0;;) {
      const bool is_out = misses >= plan_->max_health_misses;
      const bool has_died = server_->AwaitExit(is_out ? kSecond : plan_->health_period);
      if (server_->IsStopping()) return absl::CancelledError("The job was stopped.");
      RETURN_IF_ERROR(Dismissal());
      if (has_died) {
        SetHealth(false);
        RETURN_IF_ERROR(server_->EnsureReady().status());
      }
      const Status health = server_->CheckHealth();
      misses = health.ok() ? 0 : misses + 1;
      if (misses == plan_->max_health_misses)
        Tell("The model's server is unhealthy, and gets no requests. " + MessageOf(health));
      SetHealth(misses < plan_->max_health_misses);
    }
  }

  void SetHealth(bool is_healthy) {
    const MutexLock lock(mutex_);
    if (std::exchange(is_healthy_, is_healthy) != is_healthy) ++change_;
    changed_.NotifyAll();
  }

  Status Dismissal() {
    const MutexLock lock(mutex_);
    return dismissal_;
  }

  Report NewReport() {
    const MutexLock lock(mutex_);
    return {
        .replica = replica_, .instance = instance_, .change = change_, .is_healthy = is_healthy_};
  }

  // It waits out an outage of the service.
  Call Send(remote::ServiceLink& link, const Call& answer, bool wants_call) {
    for (;; SleepFor(200 * kMillisecond)) {
      Report report = NewReport();
      report.wants_call = wants_call;
      report.answer = answer;
      const StatusOr<std::string> text = link.Post(kCallsPath, report);
      const MutexLock lock(mutex_);
      if (remote::IsDismissal(text.status())) dismissal_ = text.status();
      if (!text.ok()) continue;
      reported_change_ = std::max(reported_change_, report.change);
      changed_.NotifyAll();
      return ParseJsonAs<Call>(*text).value_or(Call());
    }
  }

  void KeepReporting() {
    for (remote::ServiceLink link(ticket_);;) {
      Send(link, {}, /*wants_call=*/false);
      const MutexLock lock(mutex_);
      const auto has_news = [this] {
        mutex_.AssumeHeld();
        return reported_change_ != change_;
      };
      changed_.Await(mutex_, has_news, kReportPeriod);
    }
  }

  void AddCarrier() {
    const MutexLock lock(mutex_);
    if (busy_carriers_ < carriers_ || carriers_ == kMaxCarriers) return;
    ++carriers_;
    std::thread([self = shared_from_this()] { self->Carry(); }).detach();
  }

  void CountBusy(int more) {
    const MutexLock lock(mutex_);
    busy_carriers_ += more;
  }

  void Carry() {
    remote::ServiceLink link(ticket_);
    for (Call answer;;) {
      const Call call = Send(link, std::exchange(answer, {}), /*wants_call=*/true);
      if (call.id.empty()) continue;
      CountBusy(1);
      AddCarrier();
      answer = AnswerOf(*server_, call);
      CountBusy(-1);
    }
  }

  const Plan* plan_;
  const std::shared_ptr<ModelServer> server_;
  const remote::Ticket ticket_;
  const std::string replica_ = GetEnv("RANK");
  const std::string instance_ = RandomHex(8);

  Mutex mutex_;
  CondVar changed_;
  bool is_healthy_ ABSL_GUARDED_BY(mutex_) = false;
  int64_t change_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t reported_change_ ABSL_GUARDED_BY(mutex_) = 0;
  int carriers_ ABSL_GUARDED_BY(mutex_) = 0;
  int busy_carriers_ ABSL_GUARDED_BY(mutex_) = 0;
  Status dismissal_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

Status RunEndpoint(const Plan& plan, std::shared_ptr<ModelServer> server) {
  // The job's own way to the service: its relay and its token.
  remote::Ticket ticket{.address = GetEnv("SHUNTER_METADATA_ADDRESS"),
                        .secret = GetEnv("SHUNTER_TOKEN")};
  ASSIGN_OR_RETURN(ticket.authority_pem, ReadFile(GetEnv("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH")));
  return std::make_shared<EndpointRun>(&plan, std::move(server), std::move(ticket))->Run();
}

}  // namespace shunter::serving
