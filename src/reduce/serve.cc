#include "reduce/serve.h"

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/process.h"
#include "reduce/error.h"
#include "reduce/kernels.h"
#include "reduce/reducer.h"

namespace shunter::reduce {
namespace {

constexpr int kMaxThreads = 256;

void WriteLine(std::FILE* file, const std::string& line) {
  std::fprintf(file, "%s\n", line.c_str());
  std::fflush(file);
}

}  // namespace

int ThreadsFromEnvironment(int otherwise) {
  const std::string text = GetEnv(kThreadsVariable);
  if (text.empty()) return otherwise;
  const int64_t threads = ParseInt(Trim(text)).value_or(0);
  if (threads < 1 || threads > kMaxThreads) {
    throw Invalid("{} is {}. Give a number from 1 to {}.", kThreadsVariable, Quoted(text),
                  kMaxThreads);
  }
  return static_cast<int>(threads);
}

void Serve(std::string_view address, int threads) {
  if (threads > kMaxThreads) throw Invalid("A reducer has at most {} threads.", kMaxThreads);
  if (threads == 0) threads = ThreadsFromEnvironment(std::min(UsableCores(), kMaxThreads));
  sigset_t endings;
  sigemptyset(&endings);
  for (const int signal : {SIGTERM, SIGINT}) sigaddset(&endings, signal);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  RaiseOpenFileLimit();

  const Reducer::Options options{
      .listen = ParseEndpoint(address, "--listen"),
      .secret = GetEnv(kSecretVariable),
      .threads = threads,
      .inform = [](const std::string& line) { WriteLine(stdout, line); },
      .warn = [](const std::string& line) { WriteLine(stderr, "warning: " + line); }};
  const Strings addresses = AddressesOf(options.listen.host);
  if (addresses.empty()) throw Failed("Cannot find the host {}.", Quoted(options.listen.host));
  if (options.secret.empty() && !std::ranges::all_of(addresses, NamesLoopback)) {
    throw Invalid(
        "A reducer with no secret listens only on loopback, and other machines could reach {}. Set "
        "{} to the same random text here and on the workers, or listen on 127.0.0.1.",
        address, kSecretVariable);
  }
  Reducer reducer(options);
  options.inform(Format("Reducing on {} with {} and {} kernels.", reducer.Address().Text(),
                        Counted(threads, "thread"), BestKernels().name));
  int signal = 0;
  sigwait(&endings, &signal);
  const Reducer::Totals totals = reducer.Stop();
  options.inform(Format("Served {}, {} bytes.",
                        Counted(static_cast<int64_t>(totals.groups), "group"), totals.bytes));
}

}  // namespace shunter::reduce
