#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "net/http/message.h"
#include "services/storage/object_store.h"

// How the JSON API writes objects, conditions and errors.
namespace shunter::storage {

// `origin` is "https://HOST", for the links.
Json ObjectJson(const Object& object, const std::string& origin);
std::string ETagOf(const Object& object);
// shunter's own addition to a listing: `name`, `reason`, and whether it `hasContent`.
Json SkippedJson(const Skipped& skipped);
// The fields of an object resource that a client may set. INVALID_ARGUMENT for a wrong type.
StatusOr<Json> WritableAttributes(const Json& resource);

// A missing parameter is nothing; one that is not a whole number is INVALID_ARGUMENT.
StatusOr<std::optional<int64_t>> NumberParameter(const StringMap& query, const std::string& name);

enum class Subject : uint8_t { kTarget, kSource };
// Reads ifGenerationMatch and the like, or ifSourceGenerationMatch and the like.
StatusOr<Preconditions> PreconditionsOf(const StringMap& query, Subject subject = Subject::kTarget);

// Hashes cost a read of the whole file, so only those that the `fields` parameter keeps are made.
// Without one all are, but for a limited number of bytes.
ObjectStore::HashDemand HashDemandOf(std::string_view fields);

http::Response StorageError(const Status& error);

}  // namespace shunter::storage
