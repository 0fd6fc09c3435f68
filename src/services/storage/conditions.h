#pragma once

#include <optional>
#include <string>

#include "net/http/message.h"
#include "services/storage/object_store.h"

// What a request demands of an object's version. The JSON API says it in parameters, the XML API in
// x-goog-if headers, and either may use HTTP's own If headers. All are read from any request.
namespace shunter::storage {

// A missing parameter is nothing; one that is not a whole number is INVALID_ARGUMENT.
StatusOr<std::optional<int64_t>> NumberParameter(const StringMap& query, const std::string& name);

enum class Subject : uint8_t { kTarget, kSource };
// Reads ifGenerationMatch and the like, or ifSourceGenerationMatch and the like.
StatusOr<Preconditions> PreconditionsOf(const StringMap& query, Subject subject = Subject::kTarget);

// The request's parameters, with its x-goog-if headers under their names in the JSON API.
StringMap ParametersOf(const http::Request& request);

// The same for a request that changes the object `name`, or copies it. HTTP's conditions are
// checked now, and become conditions on the generation, which hold until the change is made.
StatusOr<StringMap> ParametersForChange(ObjectStore& objects, const Bucket& bucket,
                                        const std::string& name, const http::Request& request,
                                        Subject subject = Subject::kTarget);
// The conditions among those.
StatusOr<Preconditions> ConditionsForChange(ObjectStore& objects, const Bucket& bucket,
                                            const std::string& name, const http::Request& request,
                                            Subject subject = Subject::kTarget);

// Nothing if the client already has this version: on a read, a "not match" that fails means that.
StatusOr<std::optional<OpenedObject>> OpenIfModified(ObjectStore& objects, const Bucket& bucket,
                                                     const std::string& name,
                                                     const http::Request& request);

// Whether a header holds the object's ETag, as either API gives it.
bool HasETagOf(std::string_view header, const Object& object);

}  // namespace shunter::storage
