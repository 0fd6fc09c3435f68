#include "executor/remote/agent_routes.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "net/http/stream.h"
#include "node/programs.h"

namespace shunter::executor {
namespace {

StatusOr<http::Response> SendProgram(const std::string& path) {
  ASSIGN_OR_RETURN(Fd opened, Open(path, O_RDONLY));
  ASSIGN_OR_RETURN(const int64_t size, FileSize(opened.Get()));
  const auto file = std::make_shared<Fd>(std::move(opened));
  return http::Response{.length = size, .send = [file](http::Stream& stream) {
                          return ForEachBlock(file->Get(), [&](std::string_view block) {
                            return stream.Write(block);
                          });
                        }};
}

template <typename Request, typename Answer>
StatusOr<http::Response> Dispatch(const RemoteAttempt& attempt,
                                  StatusOr<Answer> (RemoteAttempt::*method)(const Request&) const,
                                  const std::string& body) {
  ASSIGN_OR_RETURN(const Request request, ParseJsonAs<Request>(body));
  ASSIGN_OR_RETURN(const Answer answer, (attempt.*method)(request));
  if constexpr (std::is_same_v<Answer, std::string>) {
    return SendProgram(answer);
  } else {
    return http::JsonResponse(answer);
  }
}

StatusOr<http::Response> AnswerVerb(const RemoteAttempt& attempt, std::string_view verb,
                                    const http::Request& request) {
  ASSIGN_OR_RETURN(const std::string body, request.body->ReadAll(http::kLargestRequest));
  if (verb == "join") return Dispatch(attempt, &RemoteAttempt::Join, body);
  if (verb == "fetch") return Dispatch(attempt, &RemoteAttempt::FileOf, body);
  if (verb == "report") return Dispatch(attempt, &RemoteAttempt::Store, body);
  if (verb == "listen") return Dispatch(attempt, &RemoteAttempt::AwaitNews, body);
  return Unimplemented("shunter does not implement {} {}.", request.method, request.path);
}

}  // namespace

bool AgentRoutes::Serves(const http::Request& request) {
  return request.path.starts_with(request.method == "GET" ? remote::kProgramsPath
                                                          : remote::kAttemptsPath);
}

StatusOr<http::Response> AgentRoutes::Answer(const http::Request& request, void (*on_trusted)()) {
  std::string_view rest = request.path;
  if (ConsumePrefix(rest, remote::kProgramsPath)) {
    if (rest.size() != 64 || rest.find_first_not_of("0123456789abcdef") != std::string_view::npos)
      return InvalidArgument("{} is not a SHA-256.", Quoted(rest));
    StatusOr<http::Response> program = SendProgram(node::SupervisorPath(programs_folder_, rest));
    return program.ok() ? program : NotFound("The service has no such program.");
  }
  ConsumePrefix(rest, remote::kAttemptsPath);
  const auto [id, verb] = Cut(rest, ":");
  ASSIGN_OR_RETURN(const auto attempt, Admit(std::string(id), request));
  on_trusted();
  return AnswerVerb(*attempt, verb, request);
}

StatusOr<std::shared_ptr<const RemoteAttempt>> AgentRoutes::Admit(const std::string& id,
                                                                  const http::Request& request) {
  if (id.empty() ||
      id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    return InvalidArgument("{} is not the id of an attempt.", Quoted(id));
  const node::AttemptFolder folder(JoinPath(attempts_folder_, id));
  const StatusOr<std::string> secret = ReadFile(folder.Secret());
  // A file that cannot be read just now is no reason to end a week's work.
  if (!UnlessNotFound(secret.status()).ok()) return Unavailable("The attempt cannot be read.");
  if (secret.value_or("").empty() ||
      !SecretsEqual("Bearer " + *secret, request.Header("authorization")))
    return Unauthenticated("No attempt has this ticket.");

  const MutexLock lock(mutex_);
  if (const auto found = known_.find(id); found != known_.end()) return found->second;
  std::erase_if(known_, [](const auto& entry) { return !entry.second->IsLive(); });
  StatusOr<node::AttemptSpec> spec = node::LoadAttemptSpec(folder);
  if (absl::IsNotFound(spec.status())) return Unauthenticated("The attempt has ended.");
  // Its replicas can still be told to stop, and can say that they have.
  if (absl::IsDataLoss(spec.status())) return std::make_shared<const RemoteAttempt>(folder);
  RETURN_IF_ERROR(spec.status());
  return known_[id] = std::make_shared<const RemoteAttempt>(*std::move(spec));
}

}  // namespace shunter::executor
