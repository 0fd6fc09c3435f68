#include "services/console/folder_archive.h"

#include "base/encoding.h"
#include "services/console/assets.h"
#include "services/console/tar_writer.h"

namespace shunter::console {
namespace {

Status ErrorIn(const http::Response& refusal) {
  const std::string message =
      JsonString(JsonField(ParseJsonObject(refusal.body).value_or(Json()), "error"), "message");
  if (refusal.status == 404) return NotFound("{}", message);
  return refusal.status == 403 ? PermissionDenied("{}", message) : InvalidArgument("{}", message);
}

// A folder, as a client of the Cloud Storage API sees it.
struct StoredFolder {
  http::Response Get(const std::string& target, StringMap headers = {}) const {
    http::StringReader nothing("");
    headers["authorization"] = authorization;
    http::Request request{.method = "GET", .headers = std::move(headers), .body = &nothing};
    request.SetTarget(Format("/storage/v1/b/{}/o{}", PercentEncode(bucket), target));
    return route(request);
  }

  StatusOr<Json> List(const std::string& page_token) const {
    const http::Response page =
        Get(Format("?prefix={}&pageToken={}&includeSkipped=true&fields={}", PercentEncode(prefix),
                   PercentEncode(page_token), "nextPageToken,skipped,items(name,updated)"));
    if (page.relay)
      return InvalidArgument("{} is not kept here. Use `shunter storage cp -r`.", Quoted(bucket));
    if (page.status != 200) return ErrorIn(page);
    return ParseJsonObject(page.body);
  }

  // All in the archive lies below this.
  std::string Title() const {
    Strings parts = Split(prefix, '/');
    std::erase(parts, "");
    return parts.empty() ? bucket : parts.back();
  }

  std::function<http::Response(const http::Request&)> route;
  std::string authorization;
  std::string bucket;
  std::string prefix;
};

// An object that cannot be read gets a line in `left_out`.
Status AddObject(const StoredFolder& folder, const Json& object, TarWriter& tar,
                 std::string& left_out) {
  const std::string name = JsonString(object, "name");
  const std::string path = Format("{}/{}", folder.Title(), name.substr(folder.prefix.size()));
  const Nanos time = ParseTimestamp(JsonString(object, "updated")).value_or(0);
  if (name.ends_with('/')) return tar.Begin(path, 0, time);
  // With that header an object in gzip comes as it is stored, and so with its length.
  const http::Response content =
      folder.Get(Format("/{}?alt=media", PercentEncode(name)), {{"accept-encoding", "gzip"}});
  if (content.status != 200 || !content.length) {
    left_out += Format("{}: {}\n", name, MessageOf(ErrorIn(content)));
    return OkStatus();
  }
  RETURN_IF_ERROR(tar.Begin(path, *content.length, time));
  return content.send(tar);
}

Status SendFolder(const StoredFolder& folder, Json page, http::Stream& connection) {
  TarWriter tar(&connection);
  std::string left_out;
  while (true) {
    for (const Json& object : JsonField(page, "items"))
      RETURN_IF_ERROR(AddObject(folder, object, tar, left_out));
    for (const Json& skipped : JsonField(page, "skipped"))
      left_out += Format("{}: {}\n", JsonString(skipped, "name"), JsonString(skipped, "reason"));
    if (!page.contains("nextPageToken")) break;
    ASSIGN_OR_RETURN(page, folder.List(JsonString(page, "nextPageToken")));
  }
  if (!left_out.empty()) {
    RETURN_IF_ERROR(tar.Begin(folder.Title() + ".left-out.txt", std::ssize(left_out), NowNanos()));
    RETURN_IF_ERROR(tar.Write(left_out));
  }
  return tar.Finish();
}

}  // namespace

StatusOr<http::Response> DownloadFolder(
    const http::Request& request,
    const std::function<http::Response(const http::Request&)>& route) {
  const StoredFolder folder{.route = route,
                            .authorization = request.Header("authorization"),
                            .bucket = request.Query("bucket"),
                            .prefix = request.Query("prefix")};
  if (folder.bucket.empty() || (!folder.prefix.empty() && !folder.prefix.ends_with('/')))
    return InvalidArgument("Give a `bucket`, and a `prefix` that is empty or ends in a slash.");
  ASSIGN_OR_RETURN(Json first, folder.List(""));
  const http::Response head{.headers = {{"Content-Type", "application/x-tar"},
                                        {"X-Content-Type-Options", "nosniff"},
                                        AttachmentHeader(folder.Title() + ".tar")}};
  return http::Response{.relay = [folder, first = std::move(first),
                                  head = head.HeadFor(std::nullopt)](http::Stream& connection) {
    RETURN_IF_ERROR(connection.Write(head));
    return SendFolder(folder, first, connection);
  }};
}

}  // namespace shunter::console
