#pragma once

#include <google/protobuf/message.h>

#include <functional>

#include "api/resource/filter_syntax.h"
#include "base/status.h"

namespace shunter::resource {

using Predicate = std::function<bool(const google::protobuf::Message&)>;

// The test for a term that is not about a field, or null for any other.
using SpecialTerms = std::function<StatusOr<Predicate>(const FilterNode&)>;

// Turns a filter into a test of messages of `type`. INVALID_ARGUMENT names a field that the type
// lacks or a value that the field cannot have.
StatusOr<Predicate> CompileFilter(const FilterNode& filter,
                                  const google::protobuf::Descriptor* type,
                                  const SpecialTerms& special = nullptr);

}  // namespace shunter::resource
