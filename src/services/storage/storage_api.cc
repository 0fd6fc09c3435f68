#include "services/storage/storage_api.h"

#include "net/http/gzip.h"
#include "services/storage/settings.h"
#include "services/storage/signed_url.h"
#include "services/storage/xml/address.h"
#include "services/storage/xml/routes.h"

namespace shunter::storage {
namespace {

Api ApiOf(const http::Request& request) {
  return JsonApi::HasPath(request.path) && xml::BucketInHost(request).empty() ? Api::kJson
                                                                              : Api::kXml;
}

bool IsRead(const http::Request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

// The first that the request's URL names, or "".
std::string BucketOf(const http::Request& request) {
  return ApiOf(request) == Api::kJson ? JsonApi::BucketInPath(request.path)
                                      : xml::AddressOf(request).bucket;
}

// "" unless the request goes to a resumable upload's session, whatever else its path says.
std::string SessionOf(const http::Request& request) { return request.Query("upload_id"); }

}  // namespace

bool StorageApi::Serves(const http::Request& request) {
  return JsonApi::HasPath(request.path) || xml::IsStorageHost(request);
}

http::Response StorageApi::Handle(const http::Request& request, const Client& client) {
  const auto route = [&](const http::Request& plain) { return Route(plain, client); };
  // In the XML API, and beside this parameter, Content-Encoding says how the object is stored.
  const bool stays_encoded =
      ApiOf(request) == Api::kXml ||
      (!request.Query("contentEncoding").empty() && request.Query("uploadType") != "multipart" &&
       request.Query("uploadType") != "resumable");
  StatusOr<http::Response> answer =
      stays_encoded ? route(request) : http::AnswerDecoded(request, route);
  return answer.ok() ? *std::move(answer) : Refuse(request, answer.status());
}

http::Response StorageApi::Refuse(const http::Request& request, const Status& error) {
  if (!absl::IsUnauthenticated(error) || !IsRead(request) || BucketOf(request).empty() ||
      request.headers.contains("authorization"))
    return StorageError(error, ApiOf(request));
  return StorageError(
      Unauthenticated("{} If {} is a public bucket of Google's, list it under `buckets` in the "
                      "configuration, with `public: true`.",
                      MessageOf(error), Quoted(BucketOf(request))),
      ApiOf(request));
}

bool StorageApi::IsPublicRead(const http::Request& request) const {
  return IsRead(request) && backend_.public_buckets->Has(BucketOf(request));
}

StatusOr<std::optional<auth::Grant>> StorageApi::GrantOfUrl(
    const http::Request& request, const auth::ServiceAccountKeys& keys,
    const auth::NamedTokens& members) const {
  if (ApiOf(request) == Api::kXml && IsSignedUrl(request)) {
    ASSIGN_OR_RETURN(auth::Grant signer, CheckSignedUrl(request, keys, NowNanos()));
    return signer;
  }
  if (request.headers.contains("authorization")) return std::nullopt;
  const std::optional<auth::Grant> starter = backend_.resumable.GrantOf(SessionOf(request));
  return starter && starter->Holds(members) ? starter : std::nullopt;
}

StatusOr<http::Response> StorageApi::Route(const http::Request& request, const Client& client) {
  RETURN_IF_ERROR(CheckRequestSettings(request));
  // This comes before all routes, since a session's id is a credential for nothing else.
  if (const std::string id = SessionOf(request); !id.empty()) {
    if (request.method != "PUT" && request.method != "POST" && request.method != "DELETE")
      return InvalidArgument("An upload's URL takes PUT, POST and DELETE, not {}.", request.method);
    // The bucket may have become private since. The id stands for the rest of what was allowed.
    if (!client.AsCaller().IsAdministrator())
      RETURN_IF_ERROR(backend_.Authorize(client, backend_.resumable.BucketOf(id), Use::kRead));
    return backend_.resumable.Continue(id, request);
  }
  return ApiOf(request) == Api::kJson ? json_.Route(request, client)
                                      : xml::Route(backend_, request, client);
}

}  // namespace shunter::storage
