#include "executor/kubernetes/cluster_api.h"

#include "base/encoding.h"

namespace shunter::executor {

Status ErrorIn(const Json& status, int http_status) {
  std::string message = JsonString(status, "message");
  if (message.empty()) message = Format("The cluster answered {}", http_status);
  if (!message.ends_with('.')) message += '.';
  if (http_status == 401) return Unavailable("The cluster refuses the credentials: {}", message);
  if (http_status == 429 || http_status >= 500) return Unavailable("{}", message);
  if (http_status == 404) return NotFound("{}", message);
  if (http_status == 410) return OutOfRange("{}", message);
  if (JsonString(status, "reason") == "AlreadyExists") return AlreadyExists("{}", message);
  if (http_status == 409) return Unavailable("{}", message);
  if (Contains(message, "exceeded quota")) return absl::ResourceExhaustedError(message);
  return http_status == 403 ? PermissionDenied("{}", message) : FailedPrecondition("{}", message);
}

std::string ClusterApi::Server() {
  const MutexLock lock(mutex_);
  return session_ == nullptr ? "" : session_->access.server;
}

StatusOr<std::string> ClusterApi::Where() const {
  ASSIGN_OR_RETURN(const ClusterAccess access,
                   FindClusterAccess(options_.kubeconfig, options_.context, options_.read_file,
                                     /*with_plugin=*/false));
  return Format("{}, namespace {}", access.server, NamespaceIn(access, options_.name_space));
}

StatusOr<http::ClientResponse> ClusterApi::Send(http::ClientRequest request) {
  MutexLock lock(mutex_);
  if (session_ == nullptr || NowNanos() > session_->access.expiry) {
    StatusOr<ClusterAccess> found = FindClusterAccess(options_.kubeconfig, options_.context,
                                                      options_.read_file, /*with_plugin=*/true);
    // A kubeconfig that has worked is probably being written again.
    if (!found.ok())
      return session_ ? Unavailable("{}", MessageOf(found.status())) : found.status();
    session_ = std::make_shared<Session>(Session{.access = *std::move(found)});
  }
  const std::shared_ptr<Session> session = session_;
  const ClusterAccess& access = session->access;
  if (session->idle.empty())
    session->idle.push_back(std::make_unique<http::Client>(access.network));
  std::unique_ptr<http::Client> client = std::move(session->idle.back());
  session->idle.pop_back();
  lock.Unlock();

  request.url = access.server + ReplaceAll(request.url, "{ns}",
                                           PercentEncode(NamespaceIn(access, options_.name_space)));
  request.headers = {"Content-Type: application/json", "User-Agent: shunter"};
  if (!access.token.empty()) request.headers.push_back("Authorization: Bearer " + access.token);
  options_.on_request();
  StatusOr<http::ClientResponse> response = client->Send(request);

  lock.Lock();
  session->idle.push_back(std::move(client));
  if (!response.ok() || response->status < 400) return response;
  if (response->status == 401) session->access.expiry = 0;
  return ErrorIn(ParseJsonObject(response->body).value_or(Json()), response->status);
}

StatusOr<Json> ClusterApi::Call(const std::string& method, const std::string& path,
                                std::string body) {
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   Send({.method = method, .url = path, .body = std::move(body)}));
  StatusOr<Json> answer = ParseJsonObject(response.body);
  return answer.ok() ? answer : Unavailable("The cluster's answer is not JSON.");
}

StatusOr<std::string> ClusterApi::List(const std::string& path,
                                       const std::function<void(const Json&)>& take) {
  for (std::string rest;;) {
    ASSIGN_OR_RETURN(const Json page,
                     Get(Format("{}{}limit=250&continue={}", path, Contains(path, "?") ? "&" : "?",
                                PercentEncode(rest))));
    for (const Json& item : JsonField(page, "items")) take(item);
    const Json& about = JsonField(page, "metadata");
    rest = JsonString(about, "continue");
    if (rest.empty()) return JsonString(about, "resourceVersion");
  }
}

Status ClusterApi::Create(const std::string& path, const Json& object) {
  // Without this, a misspelt field of a pod template would be dropped in silence.
  Status made = Call("POST", path + "?fieldValidation=Strict", DumpJson(object)).status();
  return absl::IsAlreadyExists(made) ? OkStatus() : made;
}

Status ClusterApi::Delete(const std::string& path) {
  Status deleted = Call("DELETE", path + "?propagationPolicy=Background", "").status();
  return UnlessNotFound(deleted);
}

Status ClusterApi::Watch(const std::string& path,
                         const std::function<Status(const Json&)>& on_event,
                         const std::function<bool()>& give_up) {
  std::string pending;
  const auto take = [&](std::string_view bytes) -> Status {
    pending += bytes;
    size_t start = 0;
    for (size_t end = 0; (end = pending.find('\n', start)) != std::string::npos; start = end + 1) {
      ASSIGN_OR_RETURN(const Json event,
                       ParseJsonObject(std::string_view(pending).substr(start, end - start)));
      RETURN_IF_ERROR(on_event(event));
    }
    pending.erase(0, start);
    return OkStatus();
  };
  // Shorter than the silence after which the client takes a connection for dead.
  return Send({.url = path + "&watch=true&allowWatchBookmarks=true&timeoutSeconds=100",
               .download = take,
               .give_up = give_up})
      .status();
}

}  // namespace shunter::executor
