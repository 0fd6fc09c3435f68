#pragma once

#include "api/store/list.h"

namespace shunter::metadata {

// What a filter of artifacts, executions or contexts has beyond other lists': patterns after = and
// !=, and the terms that follow edges, such as in_context(NAME) and with_artifact(NAME, FILTER).
store::LinkTerms FilterTerms(store::Store* store, const google::protobuf::Descriptor* type);

// The test for a term about a field of `type`, in which `*` stands for any text.
StatusOr<resource::Predicate> FieldTest(resource::FilterNode term,
                                        const google::protobuf::Descriptor* type);

}  // namespace shunter::metadata
