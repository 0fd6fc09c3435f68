#pragma once

#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "api/store/store.h"

namespace shunter::operations {

// Asks rpc::Authorize() whether `caller` may `verb` the resource with that stored name, which is
// only for its owner. NOT_FOUND if there is none.
Status AuthorizeOwner(const store::Snapshot& snapshot, const rpc::Caller& caller,
                      std::string_view verb, const std::string& name);

}  // namespace shunter::operations
