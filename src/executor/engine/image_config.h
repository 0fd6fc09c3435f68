#pragma once

#include <string>

#include "base/json.h"
#include "node/gang.h"

namespace shunter::executor {

// One build of an image, and how it starts.
struct ImageConfig {
  // Its digest, or an engine's id for it.
  std::string digest;
  Strings entrypoint;
  Strings default_arguments;

  // `config` is the object that holds "Entrypoint" and "Cmd".
  static ImageConfig From(std::string digest, const Json& config);

  // The words that go before the replica's own command.
  StatusOr<Strings> WordsBefore(const node::Replica& replica) const;
};

// The strings in a JSON list.
Strings StringsIn(const Json& list);

}  // namespace shunter::executor
