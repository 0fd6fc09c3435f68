#include "services/storage/xml/document.h"

#include <re2/re2.h>

#include <sstream>

#include "base/encoding.h"
#include "services/storage/errors.h"
#include "services/storage/hashes.h"
#include "services/storage/upload_order.h"

namespace shunter::storage::xml {

void AddFields(pugi::xml_node parent, Fields fields) {
  for (const auto& [name, text] : fields) parent.append_child(name).text() = ToUtf8(text).c_str();
}

pugi::xml_node AddRoot(pugi::xml_document& document, const char* name, const char* xmlns,
                       Fields fields) {
  pugi::xml_node root = document.append_child(name);
  root.append_attribute("xmlns") = xmlns;
  AddFields(root, fields);
  return root;
}

http::Response Respond(const pugi::xml_document& document, int status) {
  std::ostringstream body;
  body << "<?xml version='1.0' encoding='UTF-8'?>";
  document.save(body, "", pugi::format_raw | pugi::format_no_declaration);
  return {.status = status,
          .headers = {{"Content-Type", "application/xml; charset=UTF-8"}},
          .body = std::move(body).str()};
}

StatusOr<pugi::xml_node> ReadBody(const http::Request& request, std::string_view root,
                                  pugi::xml_document& document) {
  ASSIGN_OR_RETURN(const std::string text, request.body->ReadAll(http::kLargestRequest));
  Hasher hasher(/*with_md5=*/true);
  hasher.Add(text);
  RETURN_IF_ERROR(
      CheckHash("MD5 hash", request.Header("content-md5"), Base64Encode(hasher.Result().md5)));
  if (Trim(text).empty()) return pugi::xml_node();
  // pugixml would end a name at a null, and so name another object. It also takes a character's
  // number modulo 2^32.
  static const RE2 kNoCharacter(R"(\x00|&#x?0*(0|[1-9a-fA-F][[:xdigit:]]{7,});)", RE2::Latin1);
  if (RE2::PartialMatch(text, kNoCharacter))
    return Malformed("it has a null character, or a number that is no character's");
  const pugi::xml_parse_result parsed = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata, pugi::encoding_utf8);
  if (!parsed) return Malformed(Format("{} at byte {}", parsed.description(), parsed.offset));
  if (document.document_element().name() != root)
    return Malformed(Format("its root element must be {}", root));
  return document.document_element();
}

std::string TextOf(pugi::xml_node element) {
  std::string text;
  for (const pugi::xml_node child : element.children()) text += child.value();
  return text;
}

Status Malformed(std::string_view why) {
  return WithXmlCode("MalformedXML", InvalidArgument("The request's XML is not valid: {}.", why));
}

}  // namespace shunter::storage::xml
