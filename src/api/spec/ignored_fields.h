#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "base/text.h"

namespace shunter::spec {

// The JSON names, sorted, of the fields set anywhere in `job` that are stored and change nothing
// about how it runs here. docs/compatibility.md lists them all.
Strings IgnoredFieldsOf(const google::protobuf::Message& job);

// The line for the job's log.
std::string NoticeOfIgnored(const Strings& fields);

}  // namespace shunter::spec
