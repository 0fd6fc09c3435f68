#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <string_view>

#include "base/status.h"
#include "resource/filter_syntax.h"

namespace shunter::resource {

using Predicate = std::function<bool(const google::protobuf::Message&)>;

// Turns a filter into a test of messages of `type`. INVALID_ARGUMENT names a field that the type
// lacks or a value that the field cannot have.
StatusOr<Predicate> CompileFilter(const FilterNode& filter,
                                  const google::protobuf::Descriptor* type);

}  // namespace shunter::resource
