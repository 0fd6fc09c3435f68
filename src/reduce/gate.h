#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "reduce/loop.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// Listens, and passes on only the connections that prove the secret, to which it proves the secret
// in turn. Until then a connection holds a descriptor and some 200 bytes, for a few seconds.
class Gate : public Task {
 public:
  struct Options {
    // Empty admits anyone.
    std::string secret;
    // The one group to admit; any if absent.
    std::optional<Token> group;
    uint32_t threads = 1;
    std::function<void(const Hello&, Fd)> on_admitted;
    // Told in a sentence why a connection was dropped, at most once a second.
    std::function<void(const std::string&)> on_dropped = [](const std::string&) {};
  };

  Gate(Loop& loop, Fd listener, Options options);
  ~Gate() override;

  void Run() override;

 private:
  struct Caller {
    Caller(Task& owner, Fd fd, Nanos give_up) : socket(owner, std::move(fd)), deadline(give_up) {}

    Socket socket;
    Nanos deadline;
    Token challenge = RandomToken();
    Hello hello;
    size_t received = 0;
  };

  void AcceptCallers();
  // True once the caller has been passed on or should be dropped.
  bool Hear(Caller& caller);
  void Judge(Caller& caller);
  void Drop(const Caller& caller, std::string_view reason);

  Options options_;
  Socket listener_;
  std::list<Caller> callers_;
  Nanos quiet_until_ = 0;
};

}  // namespace shunter::reduce
