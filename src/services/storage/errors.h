#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "net/http/message.h"

namespace shunter::storage {

// Cloud Storage has two APIs for the same objects.
enum class Api : uint8_t { kJson, kXml };

// Sets the code, such as NoSuchUpload, by which the XML API names an error. One without it is named
// by its status code.
Status WithXmlCode(std::string_view code, Status error);
std::string XmlCodeOf(const Status& error);

http::Response StorageError(const Status& error, Api api = Api::kJson);

}  // namespace shunter::storage
