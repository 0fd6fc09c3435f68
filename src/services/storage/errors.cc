#include "services/storage/errors.h"

#include "services/storage/xml/document.h"

namespace shunter::storage {
namespace {

constexpr const char* kXmlCodePayload = "shunter/storage/xml-code";

int StorageStatusOf(const Status& error) {
  if (absl::IsFailedPrecondition(error)) return 412;
  if (absl::IsOutOfRange(error)) return 416;
  if (absl::IsResourceExhausted(error)) return 507;  // Clients would retry a 429 for minutes.
  return http::HttpStatusOf(error.code());
}

struct ErrorNames {
  std::string_view json_reason;
  std::string_view xml_code;
};

ErrorNames NamesOf(int http_status) {
  // NOLINTBEGIN(modernize-use-designated-initializers): a table.
  switch (http_status) {
    case 400:
      return {"invalid", "InvalidArgument"};
    case 401:
      return {"required", "AuthenticationRequired"};
    case 403:
      return {"forbidden", "AccessDenied"};
    case 404:
      return {"notFound", "NoSuchKey"};
    case 409:
      return {"conflict", "OperationAborted"};
    case 412:
      return {"conditionNotMet", "PreconditionFailed"};
    case 416:
      return {"requestedRangeNotSatisfiable", "InvalidRange"};
    case 501:
      return {"notImplemented", "NotImplemented"};
    case 503:
      return {"backendError", "ServiceUnavailable"};
    default:
      return {"backendError", "InternalError"};
  }
  // NOLINTEND(modernize-use-designated-initializers)
}

}  // namespace

Status WithXmlCode(std::string_view code, Status error) {
  error.SetPayload(kXmlCodePayload, absl::Cord(std::string(code)));
  return error;
}

std::string XmlCodeOf(const Status& error) {
  const auto code = error.GetPayload(kXmlCodePayload);
  return code ? std::string(*code) : std::string(NamesOf(StorageStatusOf(error)).xml_code);
}

http::Response StorageError(const Status& error, Api api) {
  const int status = StorageStatusOf(error);
  if (api == Api::kXml) {
    pugi::xml_document document;
    // Google's Python client fails on an error that has no Details.
    xml::AddFields(
        document.append_child("Error"),
        {{"Code", XmlCodeOf(error)}, {"Message", MessageOf(error)}, {"Details", MessageOf(error)}});
    return xml::Respond(document, status);
  }
  Json body = http::ErrorBody(error, status);
  body["error"]["errors"] = Json::array({{{"domain", "global"},
                                          {"reason", NamesOf(status).json_reason},
                                          {"message", MessageOf(error)}}});
  return http::JsonResponse(body, status);
}

}  // namespace shunter::storage
