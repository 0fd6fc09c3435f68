#pragma once

#include <memory>

#include "node/serving/model_server.h"

namespace shunter::serving {

// One replica of a deployed model. It keeps the server running, tells the service of its health,
// and passes it the service's requests, until the replica is stopped. Its threads outlast the call.
Status RunEndpoint(const Plan& plan, std::shared_ptr<ModelServer> server);

}  // namespace shunter::serving
