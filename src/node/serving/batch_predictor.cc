#include "node/serving/batch_predictor.h"

#include "node/serving/json_text.h"

namespace shunter::serving {
namespace {

// A server that dies of so many instances before it has predicted one is broken.
constexpr int kMaxFatalInstances = 64;
constexpr int kMaxTriesWhenBusy = 5;

std::string Excerpt(std::string_view body) {
  constexpr size_t kLongestExcerpt = 1000;
  return ToUtf8(Trim(body.substr(0, kLongestExcerpt)));
}

StatusOr<Strings> PredictionsIn(const ModelServer::Answer& answer, size_t count) {
  if (answer.status / 100 != 2) {
    return Status(
        answer.status / 100 == 4 ? StatusCode::kInvalidArgument : StatusCode::kInternal,
        Format("The model's server answered {}: {}", answer.status, Excerpt(answer.body)));
  }
  const std::string body = CompactJson(answer.body).value_or("");
  for (const JsonItem& field : ItemsOf(body)) {
    if (field.key != "predictions" || !field.value.starts_with('[')) continue;
    Strings predictions;
    for (JsonItem& item : ItemsOf(field.value)) predictions.push_back(std::move(item.value));
    if (predictions.size() == count) return predictions;
    return Internal("The model's server gave {} for {}.",
                    Counted(std::ssize(predictions), "prediction"),
                    Counted(static_cast<int64_t>(count), "instance"));
  }
  return Internal(R"(The answer of the model's server is not {{"predictions": [...]}}: {})",
                  Excerpt(answer.body));
}

}  // namespace

Status BatchPredictor::Predict(std::span<const PlacedInstance> batch, Outcomes& outcomes) {
  if (batch.empty()) return OkStatus();
  const bool was_fresh = std::exchange(is_fresh_, false);
  const StatusOr<Strings> predictions = Ask(batch);
  if (predictions.ok()) {
    has_predicted_ = true;
    for (size_t i = 0; i < batch.size(); ++i) {
      outcomes.results +=
          Format("{{{},\"prediction\":{}}}\n", batch[i].instance.echo, (*predictions)[i]);
    }
    outcomes.succeeded += std::ssize(batch);
    return OkStatus();
  }
  ASSIGN_OR_RETURN(const bool was_fatal, Recover(predictions.status()));
  if (batch.size() > 1) {
    // Each halving would cost another start of a server that dies.
    const size_t size = was_fatal ? 1 : (batch.size() + 1) / 2;
    for (size_t at = 0; at < batch.size(); at += size)
      RETURN_IF_ERROR(Predict(batch.subspan(at, std::min(size, batch.size() - at)), outcomes));
    return OkStatus();
  }
  // It may have died of something earlier.
  if (was_fatal && !was_fresh) return Predict(batch, outcomes);
  AddError(batch[0],
           was_fatal ? Internal("The model's server died or hung on this instance.")
                     : predictions.status(),
           outcomes);
  if (!was_fatal || has_predicted_ || ++fatal_instances_ < kMaxFatalInstances) return OkStatus();
  return FailedPrecondition("The model's server died or hung on each of the first {} instances.",
                            kMaxFatalInstances);
}

void BatchPredictor::AddError(const PlacedInstance& bad, const Status& error, Outcomes& outcomes) {
  const std::string message = ToUtf8(Format("{}: {}", bad.place, MessageOf(error)));
  outcomes.errors += Format("{{{},\"error\":{}}}\n", bad.instance.echo,
                            DumpJson({{"code", error.raw_code()}, {"message", message}}));
  outcomes.error_messages.push_back(message);
}

StatusOr<Strings> BatchPredictor::Ask(std::span<const PlacedInstance> batch) const {
  std::string body = R"({"instances":[)";
  for (const PlacedInstance& one : batch) body.append(one.instance.sent).append(",");
  body.back() = ']';
  if (!parameters_.empty()) body += R"(,"parameters":)" + parameters_;
  body += '}';
  Nanos pause = 50 * kMillisecond;
  for (int tries = 1;; ++tries, pause *= 2) {
    ASSIGN_OR_RETURN(const ModelServer::Answer answer,
                     server_->Predict({{"Content-Type", "application/json"}}, body));
    const bool is_busy = answer.status == 429 || answer.status == 503;
    if (!is_busy || tries == kMaxTriesWhenBusy) return PredictionsIn(answer, batch.size());
    server_->AwaitExit(pause);
  }
}

StatusOr<bool> BatchPredictor::Recover(const Status& failure) {
  if (absl::IsInvalidArgument(failure) && !server_->IsStopping()) return false;
  if (absl::IsDeadlineExceeded(failure)) server_->Kill();
  // This also waits for a server that has become unhealthy, whose answers say nothing of the rows.
  ASSIGN_OR_RETURN(is_fresh_, server_->EnsureReady());
  return is_fresh_;
}

}  // namespace shunter::serving
