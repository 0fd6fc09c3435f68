#pragma once

#include <google/protobuf/message.h>

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "api/spec/diagnostic.h"
#include "api/spec/document.h"

namespace shunter::spec {

// How a message relates to the file that it was read from.
struct Provenance {
  // The line of each field that the file gives, by path.
  std::map<std::string, int, std::less<>> lines;
  // The paths whose values could not be read. They have had their error.
  std::set<std::string> unreadable;

  // The line of `path`, or else of the nearest field around it.
  int LineOf(std::string_view path) const;
};

// Fills `message`, whose own path is `path`, from `node`. It reads on past every mistake. It takes
// either case style, numbers in quotes and a lone item for a list, and drops fields that only a
// service sets, so the output of `describe` is a valid input.
void ReadMessage(const Node& node, const std::string& path, google::protobuf::Message& message,
                 Provenance& provenance, Diagnostics& diagnostics);

}  // namespace shunter::spec
