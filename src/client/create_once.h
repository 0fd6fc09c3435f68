#pragma once

#include <string>

#include "client/backoff.h"
#include "client/connection.h"

namespace shunter::client {

// Adds to the request's body the label by which CreateOnce() will know its resource.
void MarkSubmission(Json& resource);

// Creates a marked resource in `collection`, a path. Vertex's create takes no request id, so after
// a lost answer this looks for the mark before it asks again. Should the first request arrive later
// even than the second, its job is cancelled.
StatusOr<Json> CreateOnce(Connection& connection, const std::string& collection,
                          const Json& resource, const Notifier& notify);

}  // namespace shunter::client
