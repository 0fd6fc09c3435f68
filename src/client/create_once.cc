#include "client/create_once.h"

#include "api/spec/any_job.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"

namespace shunter::client {
namespace {

constexpr int kMaxCreates = 6;
// A request may be under way after its answer was lost, and a list may lag.
constexpr int kLooks = 4;

class Submission {
 public:
  Submission(Connection* connection, std::string collection, const Json& resource)
      : connection_(connection),
        collection_(std::move(collection)),
        filter_(Format(
            "labels.{}={}", spec::kSubmissionLabel,
            JsonString(JsonField(resource, "labels"), std::string(spec::kSubmissionLabel)))) {}

  StatusOr<std::vector<Json>> Look() const {
    std::vector<Json> found;
    const Status listed =
        connection_->ForEach(Format("{}?filter={}", collection_, PercentEncode(filter_)),
                             BaseName(collection_), [&](const Json& item) {
                               found.push_back(item);
                               return true;
                             });
    if (listed.ok()) return found;
    return Unavailable(
        "It is not known whether the job was made, so it was not sent again. {} Before you submit "
        "it again, see `shunter --target vertex jobs list --filter {}`.",
        MessageOf(listed), filter_);
  }

  // Null if none has appeared in several seconds.
  StatusOr<Json> Await() const {
    Backoff backoff;
    for (int look = 0; look < kLooks; ++look) {
      SleepFor(backoff.Next());
      ASSIGN_OR_RETURN(const std::vector<Json> found, Look());
      if (!found.empty()) return found.back();
    }
    return Json();
  }

  void CancelTwinsOf(const Json& kept, const Notifier& notify) const {
    SleepFor(kSecond);
    const StatusOr<std::vector<Json>> found = Look();
    if (!found.ok()) notify(Format("See that only one job has {}: the list failed.", filter_));
    for (const Json& other : found.value_or(std::vector<Json>())) {
      const std::string name = JsonString(other, "name");
      if (name == JsonString(kept, "name")) continue;
      const Status cancelled =
          connection_->Call("POST", Format("/v1/{}:cancel", name), "{}").status();
      notify(Format("A request that seemed lost made {} too. {}", name,
                    cancelled.ok() ? "It is cancelled." : "Cancel it: " + MessageOf(cancelled)));
    }
  }

 private:
  Connection* connection_;
  std::string collection_;
  std::string filter_;
};

}  // namespace

void MarkSubmission(Json& resource) {
  resource["labels"][std::string(spec::kSubmissionLabel)] = "s" + RandomHex(12);
}

StatusOr<Json> CreateOnce(Connection& connection, const std::string& collection,
                          const Json& resource, const Notifier& notify) {
  const Submission submission(&connection, collection, resource);
  for (int creates = 1;; ++creates) {
    const StatusOr<http::ClientResponse> answer =
        connection.Send({.method = "POST",
                         .url = collection,
                         .headers = {"Content-Type: application/json"},
                         .body = DumpJson(resource),
                         .once = true});
    const bool refused = !answer.ok() && !absl::IsUnavailable(answer.status());
    if (refused && creates == 1) return answer.status();
    Json made = answer.ok() ? ParseJsonObject(answer->body).value_or(Json()) : Json();
    if (!made.contains("name")) {
      notify(Format("{} Looking whether the job was made all the same.",
                    answer.ok() ? "The answer named no job." : MessageOf(answer.status())));
      ASSIGN_OR_RETURN(made, submission.Await());
    }
    if (!made.is_null()) {
      if (creates > 1) submission.CancelTwinsOf(made, notify);
      return made;
    }
    if (refused) return answer.status();
    if (creates == kMaxCreates) return Unavailable("No job was made in {} tries.", creates);
  }
}

}  // namespace shunter::client
