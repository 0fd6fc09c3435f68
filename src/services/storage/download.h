#pragma once

#include <array>
#include <string>

#include "net/http/message.h"
#include "services/storage/errors.h"
#include "services/storage/object_store.h"

namespace shunter::storage {

// The headers that carry an object's attributes: on downloads, and on the XML API's uploads.
struct AttributeHeader {
  std::string_view header;
  const char* attribute;
};
inline constexpr auto kAttributeHeaders = std::to_array<AttributeHeader>({
    {.header = "cache-control", .attribute = "cacheControl"},
    {.header = "content-disposition", .attribute = "contentDisposition"},
    {.header = "content-encoding", .attribute = "contentEncoding"},
    {.header = "content-language", .attribute = "contentLanguage"},
    {.header = "content-type", .attribute = "contentType"},
    {.header = "x-goog-custom-time", .attribute = "customTime"},
    {.header = "x-goog-storage-class", .attribute = "storageClass"},
});
inline constexpr std::string_view kMetadataPrefix = "x-goog-meta-";

// An object's content, or the part that the request's Range header asks for. UNAVAILABLE if its
// file is being written. If that begins during the download, the connection is closed before the
// last byte. An object that is stored as gzip is decompressed for a client that does not accept
// that.
StatusOr<http::Response> Download(ObjectStore& objects, const Bucket& bucket,
                                  const std::string& name, const http::Request& request, Api api);

}  // namespace shunter::storage
