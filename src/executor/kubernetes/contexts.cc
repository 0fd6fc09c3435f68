#include "executor/kubernetes/contexts.h"

#include "executor/engine/context_router.h"

namespace shunter::executor {
namespace {

class Contexts {
 public:
  explicit Contexts(KubernetesEngine::Options options) : options_(std::move(options)) {}

  // Empty until a kubeconfig has been found.
  EngineContext Current() {
    const StatusOr<ClusterAccess> access = FindClusterAccess(
        options_.kubeconfig, options_.context, options_.read_file, /*with_plugin=*/false);
    // A kubeconfig that has worked is probably being written again.
    if (!access.ok()) return current_;
    // `kubectl config use-context` must not move a running service elsewhere.
    options_.kubeconfig = access->files;
    options_.context = access->context;
    options_.name_space = NamespaceIn(*access, options_.name_space);
    return current_ = {{"kubeconfig", Join(access->files, "\n")},
                       {"context", access->context},
                       {"server", access->server},
                       {"namespace", options_.name_space}};
  }

  std::unique_ptr<Engine> Open(const EngineContext& context) const {
    KubernetesEngine::Options options = options_;
    options.server = Lookup(context, "server");
    if (!context.empty()) options.name_space = Lookup(context, "namespace");
    // An attempt's own context may be gone, so the current one is used wherever it will do.
    const bool reachable_now = options.server == Lookup(current_, "server") &&
                               options.name_space == Lookup(current_, "namespace");
    if (const std::string files = Lookup(context, "kubeconfig"); !files.empty() && !reachable_now) {
      options.kubeconfig = Split(files, '\n');
      options.context = Lookup(context, "context");
    }
    return std::make_unique<KubernetesEngine>(std::move(options));
  }

 private:
  KubernetesEngine::Options options_;
  EngineContext current_;
};

}  // namespace

std::unique_ptr<Engine> MakeKubernetesEngine(KubernetesEngine::Options options,
                                             std::string contexts_folder) {
  const auto contexts = std::make_shared<Contexts>(std::move(options));
  return std::make_unique<ContextRouter>(ContextRouter::Options{
      .folder = std::move(contexts_folder),
      .current = [contexts] { return contexts->Current(); },
      .open = [contexts](const EngineContext& context) { return contexts->Open(context); }});
}

}  // namespace shunter::executor
