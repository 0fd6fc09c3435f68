#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reduce/client/exchanges.h"

namespace shunter::reduce {

// Small collectives among the leaders, by which they reach the same decisions. They use no reducer,
// and do not wait behind the user's operations. All leaders make the same calls, each from one
// thread.
class Agreement : public Carrier {
 public:
  explicit Agreement(Mesh& mesh) : mesh_(mesh), exchanges_(mesh, Purpose::kAgreement) {}

  void Connect();

  // These wait for every leader, and throw if one is lost.
  std::vector<int64_t> Largest(std::vector<int64_t> values);
  int64_t Largest(int64_t value) { return Largest(std::vector{value}).front(); }
  // What each machine passed.
  Strings Gather(const std::string& own);

  // Its traffic goes on while the user's operations are stuck, so it is no sign of progress.
  void Look(Traffic&) const override {}
  void Abort(const std::string& reason) override { exchanges_.Abort(reason); }

 private:
  void Run(const Signature& signature, Swap swap);
  std::string Trouble(const Request& request) const;

  Mesh& mesh_;
  Exchanges exchanges_;
};

}  // namespace shunter::reduce
