#pragma once

#include <initializer_list>
#include <pugixml.hpp>
#include <string>
#include <utility>

#include "net/http/message.h"

// The bodies of the XML API's requests and answers.
namespace shunter::storage::xml {

// The namespaces that Google's answers have. Clients that look elements up by name depend on them.
inline constexpr const char* kNamespace = "http://doc.s3.amazonaws.com/2006-03-01";
inline constexpr const char* kS3Namespace = "http://s3.amazonaws.com/doc/2006-03-01/";

using Fields = std::initializer_list<std::pair<const char*, std::string>>;

// Adds an element of text for each field.
void AddFields(pugi::xml_node parent, Fields fields);
pugi::xml_node AddRoot(pugi::xml_document& document, const char* name, const char* xmlns,
                       Fields fields = {});
http::Response Respond(const pugi::xml_document& document, int status = 200);

// Reads the request's body into `document`, checks any Content-MD5, and returns the root element,
// which must have the given name. An empty body gives a null node, which has no children.
StatusOr<pugi::xml_node> ReadBody(const http::Request& request, std::string_view root,
                                  pugi::xml_document& document);
// All of an element's text, even if comments or CDATA sections divide it.
std::string TextOf(pugi::xml_node element);
Status Malformed(std::string_view why);

}  // namespace shunter::storage::xml
