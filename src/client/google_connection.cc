#include "client/google_connection.h"

#include <absl/time/time.h>

#include "api/resource/names.h"
#include "base/version.h"

namespace shunter::client {

std::string GoogleUrl(const std::string& path) {
  std::string api = "storage";
  if (path.starts_with("/v2/")) api = "logging";
  if (path.starts_with("/v1/")) {
    const std::string_view region = Cut(Cut(path, "/locations/").second, "/").first;
    api = Format("{}-aiplatform", resource::CheckRegion(region).ok() ? region : "us-central1");
  }
  return Format("https://{}.googleapis.com{}", api, path);
}

std::string ConsoleLink(const std::string& job_name) {
  const resource::Name name = resource::ParseName(job_name).value_or(resource::Name());
  const auto [collection, id] = Cut(name.rest, "/");
  return Format("https://console.cloud.google.com/agent-platform/locations/{}/{}/{}?project={}",
                name.region, collection == "pipelineJobs" ? "pipelines/runs" : "training", id,
                name.project);
}

StatusOr<http::ClientResponse> GoogleConnection::SendWithToken(http::ClientRequest request) {
  if (credentials_) {
    ASSIGN_OR_RETURN(const std::string token, credentials_->Token(notify_));
    request.headers.push_back("Authorization: Bearer " + token);
    if (const std::string project = credentials_->QuotaProject();
        resource::CheckProject(project).ok())
      request.headers.push_back("X-Goog-User-Project: " + project);
  }
  return SendWithBackoff(http_, std::move(request), notify_);
}

StatusOr<http::ClientResponse> GoogleConnection::Send(http::ClientRequest request) {
  request.url = GoogleUrl(request.url);
  request.headers.push_back(Format("User-Agent: shunter/{}", kVersion));
  ASSIGN_OR_RETURN(http::ClientResponse response, SendWithToken(request));
  // A token can end early: it was revoked, or this machine slept.
  for (int renewals = 0; response.status == 401 && credentials_ && renewals < 2; ++renewals) {
    credentials_->Forget();
    ASSIGN_OR_RETURN(response, SendWithToken(request));
  }
  if (absl::Time date;
      !request.download && absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT",
                                           Lookup(response.headers, "date"), &date, nullptr))
    clock_offset_ = absl::ToUnixNanos(date) - NowNanos();
  if (response.status < 400) return response;
  const Status error = ErrorOf(response);
  // Whatever its code, a fault of the server leaves it open what became of the request.
  return response.status >= 500 && response.status != 501 ? Unavailable("{}", MessageOf(error))
                                                          : error;
}

}  // namespace shunter::client
