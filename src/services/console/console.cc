#include "services/console/console.h"

#include "api/spec/any_job.h"
#include "net/tunnel.h"
#include "services/console/assets.h"
#include "services/console/folder_archive.h"
#include "services/console/pages.h"

namespace shunter::console {
namespace {

constexpr std::string_view kRoutes = "/shunter/v1/console/";

using Page = StatusOr<Json> (*)(const Parts&, const StringMap&);

// These show only what is stored, so while nothing is written, watching one costs nothing.
const std::map<std::string, Page, std::less<>>& StoredPages() {
  static const std::map<std::string, Page, std::less<>> kStoredPages = {
      {"trials", ListTrials},
      {"experiments", ListExperiments},
      {"experiment", DescribeExperiment},
      {"schedules", ListSchedules},
  };
  return kStoredPages;
}

StatusOr<http::Response> RespondWithText(const StatusOr<std::string>& json) {
  RETURN_IF_ERROR(json.status());
  return http::JsonTextResponse(*json);
}

http::Response Uncached(StatusOr<http::Response> answer) {
  http::Response response = answer.ok() ? *std::move(answer) : http::ErrorResponse(answer.status());
  response.headers.emplace_back("Cache-Control", "no-store");
  return response;
}

// Tells a page whether to offer the buttons that only the job's owner can use.
void AddWhetherOwn(const rpc::Caller& caller, Json& job) {
  const std::string owner =
      JsonString(JsonField(job, "labels"), std::string(spec::kSubmitterLabel));
  job["mayChange"] = rpc::Authorize(caller, {.allowed = rpc::Allowed::kOwner, .owner = owner}).ok();
}

StatusOr<Json> DescribeJobTo(const rpc::Caller& caller, const Parts& parts, UsageCache& usage,
                             const StringMap& query) {
  ASSIGN_OR_RETURN(Json job, DescribeJob(parts, usage, query));
  AddWhetherOwn(caller, job);
  return job;
}

}  // namespace

Console::Console(Parts parts, Entrance entrance)
    : parts_(std::move(parts)), entrance_(std::move(entrance)), socket_parts_(MakeSocketParts()) {}

SocketParts Console::MakeSocketParts() {
  return {.authenticate =
              [this](const std::string& header) { return entrance_.authenticate(header).status(); },
          .answer =
              [this](const http::Request& request) {
                http::Response response = entrance_.route(request);
                entrance_.release();
                return response;
              },
          .version = [this] { return parts_.store->Generation() + jobs_.Deletions(); },
          .shows_only_store =
              [](std::string_view path) {
                return ConsumePrefix(path, kRoutes) &&
                       (path == "jobs" || StoredPages().contains(path));
              }};
}

bool Console::ServesAnyone(const http::Request& request) {
  // At Google's host names a path may be that of an object.
  if (IsGoogleApiHost(Cut(request.Header("host"), ":").first)) return false;
  const std::string& path = request.path;
  if (request.method == "POST") return path == "/console/sign-in";
  return (request.method == "GET" || request.method == "HEAD") &&
         (path == "/" || path == "/console" || path.starts_with("/console/"));
}

http::Response Console::AnswerAnyone(const http::Request& request) {
  if (request.method == "POST") {
    const std::string id = JsonString(request.ReadJson().value_or(Json()), "ticket");
    return Uncached(Redeem(id, /*to_sign_in=*/true));
  }
  std::string_view path = request.path;
  if (path == "/console/socket") return Uncached(OpenTabSocket(socket_parts_, request));
  if (ConsumePrefix(path, "/console/download/"))
    return Uncached(Redeem(std::string(path), /*to_sign_in=*/false));
  if (ConsumePrefix(path, "/console/")) return AssetAt(path, request.Header("if-none-match"));
  return {.status = 302, .headers = {{"Location", "/console/"}}};
}

StatusOr<http::Response> Console::Redeem(const std::string& id, bool to_sign_in) {
  const std::optional<Ticket> ticket = tickets_.Take(id);
  if (!ticket || ticket->target.empty() != to_sign_in) {
    return Unauthenticated("This link was used before, or is too old. {}",
                           to_sign_in ? "Run `shunter console` for a new one." : "Download again.");
  }
  if (to_sign_in)
    return http::JsonResponse({{"token", Trim(Cut(ticket->authorization, " ").second)}});

  http::StringReader nothing("");
  http::Request request{
      .method = "GET", .headers = {{"authorization", ticket->authorization}}, .body = &nothing};
  request.SetTarget(ticket->target);
  http::Response response = entrance_.route(request);
  if (response.status == 200) response.headers.push_back(AttachmentHeader(ticket->file_name));
  return response;
}

bool Console::Serves(const http::Request& request) { return request.path.starts_with(kRoutes); }

http::Response Console::Answer(const rpc::Caller& caller, const http::Request& request) {
  return Uncached(Route(caller, request));
}

StatusOr<http::Response> Console::Route(const rpc::Caller& caller, const http::Request& request) {
  const std::string route = Format("{} {}", request.method, request.path.substr(kRoutes.size()));
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  if (route == "POST tickets") {
    const Ticket ticket{.authorization = request.Header("authorization"),
                        .target = JsonString(body, "download"),
                        .file_name = JsonString(body, "fileName")};
    if (ticket.target.starts_with("/console")) return InvalidArgument("That is no download.");
    return http::JsonResponse({{"ticket", tickets_.Issue(ticket)}});
  }
  if (route == "POST logs") return RespondWithText(ReadLogPage(parts_, body));
  if (route == "GET logs:download") return DownloadLog(parts_, request.query);
  if (route == "GET folder:download") return DownloadFolder(request, entrance_.route);
  if (route == "GET runs") return http::Respond(DescribeRuns(parts_, request.query));
  if (route == "GET job")
    return http::Respond(DescribeJobTo(caller, parts_, usage_, request.query));
  if (route == "GET copy") return http::Respond(DraftCopy(parts_, caller, request.query));
  if (route == "POST check") return http::JsonResponse(CheckDraft(parts_, body));
  if (route == "GET queue") return http::Respond(ShowQueue(parts_));
  if (route == "GET machines") return http::Respond(ListMachines(parts_));
  if (route == "GET curves")
    return RespondWithText(DrawCurves(parts_, caller, curves_, request.query));
  if (route == "GET importance") return http::Respond(WeighParameters(parts_, request.query));

  if (route == "GET jobs") {
    ASSIGN_OR_RETURN(Json list, jobs_.Page(caller.member, request.query));
    for (Json& job : list["jobs"]) AddWhetherOwn(caller, job);
    return http::JsonResponse(list);
  }
  const auto page = StoredPages().find(request.path.substr(kRoutes.size()));
  if (request.method != "GET" || page == StoredPages().end())
    return Unimplemented("shunter does not implement {} {}.", request.method, request.path);
  return http::Respond(page->second(parts_, request.query));
}

}  // namespace shunter::console
