#pragma once

#include <memory>
#include <string>
#include <vector>

#include "reduce/client/exchange.h"
#include "reduce/client/mesh.h"

namespace shunter::reduce {

// A leader's exchanges for one purpose, each on a thread of its own. Large blocks are striped over
// them.
class Exchanges : public Carrier {
 public:
  Exchanges(Mesh& mesh, Purpose purpose) : mesh_(mesh), purpose_(purpose) {}

  // Waits for every machine.
  void Connect(uint32_t stripes, const Window& window);

  // Both in the same order on every machine.
  void Start(const Transfer& transfer);
  // On the first stripe.
  void Start(Swap swap) { StartOn(0, std::move(swap)); }

  void Look(Traffic& traffic) const override;
  void Abort(const std::string& reason) override;

 private:
  void StartOn(size_t stripe, Swap swap);

  Mesh& mesh_;
  Purpose purpose_;
  mutable Mutex mutex_;
  std::vector<std::unique_ptr<Exchange>> stripes_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::string> failure_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::reduce
