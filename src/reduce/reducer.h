#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "reduce/gate.h"
#include "reduce/lanes.h"
#include "reduce/sockets.h"

namespace shunter::reduce {

// A reduction server. It sums for any number of groups at once, until it is destroyed.
class Reducer {
 public:
  using Log = std::function<void(const std::string&)>;

  struct Options {
    Endpoint listen;
    // Empty admits anyone.
    std::string secret;
    int threads = 1;
    // Both are called from the reducer's threads.
    Log inform = [](const std::string&) {};
    Log warn = [](const std::string&) {};
  };

  explicit Reducer(Options options);
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer();

  const Endpoint& Address() const { return address_; }

 private:
  class Echo;

  void Admit(const Hello& hello, Fd connection);
  void Report(const Hello& hello, const Lane& lane) const;

  Options options_;
  Endpoint address_;
  Loops loops_;
  Lanes lanes_;
  std::map<const Echo*, std::unique_ptr<Echo>> echoes_;
  std::unique_ptr<Gate> gate_;
};

}  // namespace shunter::reduce
