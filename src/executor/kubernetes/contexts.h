#pragma once

#include <memory>

#include "executor/kubernetes/kubernetes_engine.h"

namespace shunter::executor {

// Submits in the context and namespace that `options` come to now, and follows each earlier attempt
// in those that it was submitted in.
std::unique_ptr<Engine> MakeKubernetesEngine(KubernetesEngine::Options options,
                                             std::string contexts_folder);

}  // namespace shunter::executor
