#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"
#include "net/http/message.h"
#include "services/storage/errors.h"
#include "services/storage/object_store.h"

// How objects are described, in JSON and in headers.
namespace shunter::storage {

// `origin` is "https://HOST", for the links.
Json ObjectJson(const Object& object, const std::string& origin);
std::string ETagOf(const Object& object);
// In quotes. As on Google it is the MD5 of an object that was uploaded in one piece.
std::string XmlETagOf(const Object& object);
std::string StorageClassOf(const Object& object);
// shunter's own addition to a listing: `name`, `reason`, and whether it `hasContent`.
Json SkippedJson(const Skipped& skipped);

// The object's version, size and hashes.
void AddVersionHeaders(const Object& object, Api api, http::Response& response);
// The value of X-Goog-Hash.
std::string HashHeader(const Hashes& hashes);
// For a header's value: control characters become spaces.
std::string OneLine(std::string text);
std::string FormatHttpDate(Nanos time);
std::optional<Nanos> ParseHttpDate(const std::string& text);

// Hashes cost a read of the whole file, so only those that the `fields` parameter keeps are made.
// Without one all are, but for a limited number of bytes.
ObjectStore::HashDemand HashDemandOf(std::string_view fields);

}  // namespace shunter::storage
