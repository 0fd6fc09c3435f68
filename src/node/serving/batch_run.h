#pragma once

#include "node/serving/model_server.h"

namespace shunter::serving {

// One replica's part of a batch prediction job. Every replica reads all the input, and they take
// its batches in turn. The first ends last, since its end is the job's.
Status RunBatch(const Plan& plan, ModelServer& server);

}  // namespace shunter::serving
