#include "services/storage/signed_url.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "services/storage/errors.h"
#include "services/storage/xml/address.h"

namespace shunter::storage {
namespace {

constexpr std::string_view kAlgorithm = "GOOG4-RSA-SHA256";
constexpr std::string_view kSignatureV4 = "x-goog-signature";
constexpr int64_t kLongestLifeSeconds = 7 * kDay / kSecond;
// A URL works this long before its date, since the signer's clock may be ahead.
constexpr int64_t kClockSkewSeconds = 15 * kMinute / kSecond;

// What a signed URL claims: that a key of `account` made `signature` of one of `texts`.
struct SignedClaim {
  std::string account;
  // The request as it arrived, in the forms in which signers write it.
  Strings texts;
  std::string signature;
};

// Python's client writes the names of version 4 with capitals, and gcloud without.
std::string AnyCase(const http::Request& request, std::string_view name) {
  for (const auto& [given, value] : request.query) {
    if (ToLower(given) == name) return value;
  }
  return "";
}

Status BadSignedUrl(std::string_view why) {
  return WithXmlCode("MalformedSecurityHeader",
                     InvalidArgument("The signed URL is not valid: {}.", why));
}

Status CheckExpiry(int64_t last_second, Nanos now) {
  if (now / kSecond <= last_second) return OkStatus();
  return WithXmlCode(
      "ExpiredToken",
      InvalidArgument("The signed URL expired {} ago. Ask for a new one.",
                      FormatDuration(now - (std::max<int64_t>(last_second, 0) * kSecond))));
}

Status CheckTimeV4(const http::Request& request, Nanos now) {
  absl::Time date;
  if (!absl::ParseTime("%E4Y%m%dT%H%M%SZ", AnyCase(request, "x-goog-date"), &date, nullptr))
    return BadSignedUrl("X-Goog-Date must be like 20260131T235959Z");
  const int64_t life = ParseInt(AnyCase(request, "x-goog-expires")).value_or(-1);
  if (life < 0 || life > kLongestLifeSeconds)
    return BadSignedUrl("X-Goog-Expires must be a number of seconds, and at most seven days");
  if (absl::ToUnixSeconds(date) > (now / kSecond) + kClockSkewSeconds)
    return PermissionDenied("The signed URL is not valid yet. Check the signer's clock.");
  return CheckExpiry(absl::ToUnixSeconds(date) + life, now);
}

std::string CanonicalHeader(const std::string& name, const std::string& value) {
  const Strings words = absl::StrSplit(value, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  return Format("{}:{}\n", name, Join(words, " "));
}

// One such header, x-goog-copy-source, would let a URL for an upload read any object.
StatusOr<std::string> CanonicalHeadersV4(const http::Request& request, const std::string& list) {
  const Strings names = Split(ToLower(list), ';');
  for (const auto& [name, value] : request.headers) {
    const bool must_be_signed =
        name == "host" || (name.starts_with("x-goog-") && name != "x-goog-content-sha256");
    if (must_be_signed && std::ranges::count(names, name) == 0)
      return BadSignedUrl(Format("the request has the header {}, which is not signed", name));
  }
  std::string text;
  for (const std::string& name : names) {
    if (!request.headers.contains(name))
      return BadSignedUrl(Format("the signed header {} is not in the request", Quoted(name)));
    text += CanonicalHeader(name, request.Header(name));
  }
  return text;
}

std::string CanonicalQueryV4(const http::Request& request) {
  std::map<std::string, std::string> sorted;
  for (const auto& [name, value] : request.query) {
    if (ToLower(name) != kSignatureV4) sorted[PercentEncode(name)] = PercentEncode(value);
  }
  Strings pairs;
  for (const auto& [name, value] : sorted) pairs.push_back(Format("{}={}", name, value));
  return Join(pairs, "&");
}

StatusOr<SignedClaim> ClaimV4(const http::Request& request, Nanos now) {
  if (AnyCase(request, "x-goog-algorithm") != kAlgorithm)
    return BadSignedUrl(
        Format("X-Goog-Algorithm must be {}, as there are no HMAC keys", kAlgorithm));
  RETURN_IF_ERROR(CheckTimeV4(request, now));
  const std::string credential = AnyCase(request, "x-goog-credential");
  const auto [account, scope] = Cut(credential, "/");
  if (!scope.ends_with("/storage/goog4_request"))
    return BadSignedUrl("X-Goog-Credential must be ACCOUNT/DATE/REGION/storage/goog4_request");
  const std::string list = AnyCase(request, "x-goog-signedheaders");
  ASSIGN_OR_RETURN(const std::string headers, CanonicalHeadersV4(request, list));
  const std::string payload = Contains(ToLower(list), "x-goog-content-sha256")
                                  ? request.Header("x-goog-content-sha256")
                                  : "UNSIGNED-PAYLOAD";
  SignedClaim claim{.account = std::string(account)};
  if (const std::string hex = AnyCase(request, kSignatureV4);
      hex.size() % 2 == 0 && std::ranges::all_of(hex, absl::ascii_isxdigit))
    claim.signature = absl::HexStringToBytes(hex);
  const std::string query = CanonicalQueryV4(request);
  // gcloud signs a space as a plus.
  for (const std::string& form : {query, ReplaceAll(query, "%20", "+")}) {
    const std::string canonical =
        Join({request.method, request.path, form, headers, list, payload}, "\n");
    claim.texts.push_back(Format("{}\n{}\n{}\n{}", kAlgorithm, AnyCase(request, "x-goog-date"),
                                 scope, Sha256(canonical)));
  }
  return claim;
}

// Version 2 leaves out the parameters that only narrow or format an answer.
std::string CanonicalResourceV2(const http::Request& request) {
  Strings parameters;
  for (const auto& [name, value] : request.query) {
    if (name == "GoogleAccessId" || name == "Expires" || name == "Signature" ||
        xml::IsReadOption(name))
      continue;
    parameters.push_back(PercentEncode(name) + (value.empty() ? "" : "=" + PercentEncode(value)));
  }
  return xml::PathWithBucket(request) + (parameters.empty() ? "" : "?" + Join(parameters, "&"));
}

StatusOr<SignedClaim> ClaimV2(const http::Request& request, Nanos now) {
  const std::optional<int64_t> expires = ParseInt(request.Query("Expires"));
  if (!expires) return BadSignedUrl("Expires must be a time in seconds since 1970");
  RETURN_IF_ERROR(CheckExpiry(*expires, now));
  std::string text = Format("{}\n{}\n{}\n{}\n", request.method, request.Header("content-md5"),
                            request.Header("content-type"), *expires);
  for (const auto& [name, value] : request.headers) {
    if (name.starts_with("x-goog-") && !name.starts_with("x-goog-encryption-key"))
      text += CanonicalHeader(name, value);
  }
  return SignedClaim{.account = request.Query("GoogleAccessId"),
                     .texts = {text + CanonicalResourceV2(request)},
                     .signature = Base64Decode(request.Query("Signature")).value_or("")};
}

}  // namespace

bool IsSignedUrl(const http::Request& request) {
  return !AnyCase(request, kSignatureV4).empty() || request.query.contains("Signature");
}

StatusOr<auth::Grant> CheckSignedUrl(const http::Request& request,
                                     const auth::ServiceAccountKeys& keys, Nanos now) {
  ASSIGN_OR_RETURN(const SignedClaim claim, AnyCase(request, kSignatureV4).empty()
                                                ? ClaimV2(request, now)
                                                : ClaimV4(request, now));
  for (const std::string& text : claim.texts) {
    if (const auto key = keys.FindSigner(claim.account, text, claim.signature)) return key->grant;
  }
  return WithXmlCode(
      "SignatureDoesNotMatch",
      PermissionDenied("The signature is not that of this request by a key of {}. Send the method "
                       "and the headers that were signed, and sign with IAM's signBlob, whose "
                       "signatures last a week, or with a "
                       "key from `shunter exec -- gcloud iam service-accounts keys create`.",
                       Quoted(claim.account)));
}

}  // namespace shunter::storage
