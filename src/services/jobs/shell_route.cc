#include "services/jobs/shell_route.h"

#include "api/spec/any_job.h"
#include "api/spec/attached_job.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "node/attempt_folder.h"
#include "services/jobs/job_access.h"
#include "services/jobs/roster.h"

namespace shunter::jobs {
namespace {

using supervisor::Letter;
using supervisor::Mailbox;
using supervisor::ShellFolder;

constexpr std::string_view kShells = "/shunter/v1/shells";
constexpr Nanos kLongestWait = 20 * kSecond;
constexpr Nanos kLongestPause = 20 * kMillisecond;
constexpr size_t kMaxShells = 64;

int SideOf(const Json& body, const std::string& key) {
  return static_cast<int>(std::clamp<int64_t>(JsonInt(body, key), 0, 1000));
}

Status CheckReplica(const vertex::CustomJob& job, const std::string& replica) {
  Strings names;
  for (const Member& member : RosterOf(job.job_spec())) names.push_back(member.Name());
  if (std::ranges::count(names, replica) > 0) return OkStatus();
  return InvalidArgument("The job has no replica {}. {}", Quoted(replica),
                         names.size() == 1
                             ? Format("Its only one is {}.", names[0])
                             : Format("They go from {} to {}.", names[0], names.back()));
}

StatusOr<supervisor::ShellRequest> RequestIn(const Json& body) {
  supervisor::ShellRequest request{.rows = SideOf(body, "rows"),
                                   .columns = SideOf(body, "columns")};
  for (const Json& word : JsonField(body, "command")) {
    if (!word.is_string() || Contains(word.get<std::string>(), {"\0", 1}))
      return InvalidArgument("The command must be a list of strings, without NUL.");
    request.command.push_back(word);
  }
  return request;
}

// The letters after `after`, which says that all up to it have arrived.
StatusOr<Json> Read(const ShellFolder& folder, int64_t after) {
  const Mailbox mailbox = folder.FromShell();
  WriteFile(folder.Pulse(), RandomHex(8)).IgnoreError();
  Json answer = {{"output", Json::array()}};
  const Nanos deadline = NowNanos() + kLongestWait;
  for (Nanos pause = kMillisecond;; pause = std::min(2 * pause, kLongestPause)) {
    ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, mailbox.Numbers());
    for (const int64_t number : numbers) {
      if (number <= after && answer["output"].empty()) mailbox.Remove(number);
      if (number - 1 != after) continue;
      ASSIGN_OR_RETURN(const Letter letter, mailbox.Read(number));
      after = number;
      if (letter.kind == Letter::Kind::kExit) {
        answer["exitStatus"] = ParseInt(letter.data).value_or(1);
      } else {
        answer["output"].push_back(
            {{"stream", letter.kind == Letter::Kind::kErrors ? "stderr" : "stdout"},
             {"data", Base64Encode(letter.data)}});
      }
    }
    if (!answer["output"].empty() || answer.contains("exitStatus") || NowNanos() > deadline) break;
    SleepFor(pause);
  }
  answer["after"] = after;
  return answer;
}

StatusOr<Letter> LetterIn(const Json& body) {
  if (JsonField(body, "end") == true) return Letter{.kind = Letter::Kind::kEndOfInput};
  if (body.contains("rows")) {
    return Letter{.kind = Letter::Kind::kResize,
                  .data = Format("{} {}", SideOf(body, "rows"), SideOf(body, "columns"))};
  }
  std::optional<std::string> data = Base64Decode(JsonString(body, "data"));
  if (!data) return InvalidArgument("data must be in base64.");
  return Letter{.data = *std::move(data)};
}

}  // namespace

bool ShellRoute::Serves(const http::Request& request) { return request.path.starts_with(kShells); }

StatusOr<Json> ShellRoute::Answer(const rpc::Caller& caller, const http::Request& request) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  std::string_view rest = std::string_view(request.path).substr(kShells.size());
  if (request.method == "POST" && rest.empty()) return Start(caller, body);
  ConsumePrefix(rest, "/");
  const auto [id, verb] = Cut(rest, ":");
  ASSIGN_OR_RETURN(const ShellFolder folder, FolderOf(std::string(id)));
  StatusOr<Json> answer = Json::object();
  if (request.method == "DELETE" && verb.empty()) {
    // The shell may still be posting, and it stops once its mailbox has gone.
    if (!RemoveTree(folder.Path()).ok()) RETURN_IF_ERROR(RemoveTree(folder.Path()));
  } else if (request.method == "POST" && verb == "read") {
    answer = Read(folder, JsonInt(body, "after"));
  } else if (request.method == "POST" && verb == "write") {
    if (Status written = Write(folder, body); !written.ok()) answer = std::move(written);
  } else {
    return Unimplemented("shunter does not implement {} {}.", request.method, request.path);
  }
  if (absl::IsNotFound(answer.status())) return NotFound("The shell has ended with its replica.");
  return answer;
}

StatusOr<Json> ShellRoute::Start(const rpc::Caller& caller, const Json& body) const {
  ASSIGN_OR_RETURN(const vertex::CustomJob job, jobs_->Get(JsonString(body, "job")));
  RETURN_IF_ERROR(AuthorizeOnJob(caller, "enter", job));
  const bool attaches = JsonField(body, "attach") == true;
  if (attaches && !spec::HasTerminals(job)) {
    return InvalidArgument(
        "The job was not run with --attach, so its command has no terminal. `shunter jobs shell` "
        "opens a shell beside it.");
  }
  const std::string replica =
      body.contains("replica") ? JsonString(body, "replica") : Member().Name();
  RETURN_IF_ERROR(CheckReplica(job, replica));
  const std::string job_id = JobName(job.name()).id;
  const StatusOr<JobRun> run = store_->Get<JobRun>(RunNameOf(job_id));
  if (job.state() != vertex::JOB_STATE_RUNNING || !run.ok()) {
    return FailedPrecondition("The job is {}, and only a running one has shells.",
                              vertex::JobState_Name(job.state()));
  }
  const std::string attempt = AttemptIdOf(job_id, run->attempt());
  const node::AttemptFolder folder(Format("{}/{}", state_.Attempts(), attempt));
  const auto status = supervisor::ReadStatus(folder.StatusOf(replica));
  if (!status.ok() || status->phase != supervisor::ReplicaStatus::Phase::kRunning)
    return FailedPrecondition("The replica {} is not running.", replica);
  const StatusOr<Strings> open = ListFolder(folder.ShellsOf(replica));
  if (!open.ok())
    return FailedPrecondition("An earlier version of shunter started this job, without shells.");
  if (attaches && !Exists(supervisor::TerminalMarkIn(folder.ShellsOf(replica))))
    return FailedPrecondition("The replica {} has not started its command yet.", replica);
  if (open->size() >= kMaxShells) {
    return absl::ResourceExhaustedError(
        Format("The replica has {} shells open. Close one first.", kMaxShells));
  }

  ASSIGN_OR_RETURN(const supervisor::ShellRequest request, RequestIn(body));
  const std::string id = Format("{}.{}.{}{}", attempt, replica,
                                attaches ? supervisor::kAttachmentPrefix : "", RandomHex(12));
  ASSIGN_OR_RETURN(const ShellFolder shell, FolderOf(id));
  RETURN_IF_ERROR(shell.Create(request));
  return Json{{"id", id}};
}

StatusOr<ShellFolder> ShellRoute::FolderOf(const std::string& id) const {
  const Strings parts = Split(id, '.');
  if (parts.size() != 3 || std::ranges::count(parts, "") > 0 ||
      id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") != std::string::npos)
    return InvalidArgument("{} is not the id of a shell.", Quoted(id));
  const node::AttemptFolder attempt(Format("{}/{}", state_.Attempts(), parts[0]));
  return ShellFolder(Format("{}/{}", attempt.ShellsOf(parts[1]), parts[2]));
}

Status ShellRoute::Write(const ShellFolder& folder, const Json& body) {
  ASSIGN_OR_RETURN(const Letter letter, LetterIn(body));
  const Mailbox mailbox = folder.ToShell();
  // A client that got no answer sends the same again, and it must not be typed twice.
  const int64_t serial = JsonInt(body, "serial");
  const std::string last_serial = folder.Path() + "/serial";
  for (const Nanos deadline = NowNanos() + kLongestWait; NowNanos() < deadline;
       SleepFor(kLongestPause)) {
    const MutexLock lock(posting_);
    if (serial > 0 && serial <= ParseInt(ReadFile(last_serial, 32).value_or("")).value_or(0))
      return OkStatus();
    ASSIGN_OR_RETURN(const std::vector<int64_t> unread, mailbox.Numbers());
    if (unread.size() >= Mailbox::kCapacity) continue;
    RETURN_IF_ERROR(mailbox.Post(unread.empty() ? 1 : unread.back() + 1, letter));
    return serial > 0 ? WriteFile(last_serial, std::to_string(serial)) : OkStatus();
  }
  return absl::ResourceExhaustedError("The shell is not reading its input. Send it again.");
}

}  // namespace shunter::jobs
