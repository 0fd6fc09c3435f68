#include "reduce/client/agreement.h"

#include "reduce/client/blame.h"
#include "reduce/error.h"

namespace shunter::reduce {

void Agreement::Connect() {
  // The largest window, since the sums that are handed over after a fault may be many.
  exchanges_.Connect(1, Window::Planned(1e10, kMillisecond));
}

std::vector<int64_t> Agreement::Largest(std::vector<int64_t> values) {
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(values));
  Run({.count = values.size(),
       .type = Type::kInt64,
       .wire_type = Type::kInt64,
       .op = Operator::kMax},
      {.outgoing = std::vector<std::span<const std::byte>>(mesh_.Where().Machines(), bytes),
       .incoming = {bytes}});
  return values;
}

Strings Agreement::Gather(const std::string& own) {
  std::vector<int64_t> sizes(mesh_.Where().Machines());
  sizes[mesh_.Where().OwnMachine()] = std::ssize(own);
  Strings all;
  for (const int64_t size : Largest(sizes)) all.emplace_back(size, 0);
  Swap swap{.outgoing = std::vector(all.size(), std::as_bytes(std::span(own)))};
  for (std::string& one : all) swap.incoming.push_back(std::as_writable_bytes(std::span(one)));
  Run({.collective = Collective::kAllgather}, std::move(swap));
  return all;
}

void Agreement::Run(const Signature& signature, Swap swap) {
  const auto request = swap.request = std::make_shared<Request>(signature);
  exchanges_.Start(std::move(swap));
  request->Release();
  if (const std::string trouble = Trouble(*request); !trouble.empty()) exchanges_.Abort(trouble);
  request->Wait();
}

// It counts turns and not time, so that a job may be suspended.
std::string Agreement::Trouble(const Request& request) const {
  constexpr Nanos kTurn = 100 * kMillisecond;
  // If a rank has died, the monitor will have said so by then.
  constexpr int kTurnsForNews = 15;
  const Settings& settings = mesh_.Setup();
  for (int turns = 1, turns_broken = 0; !request.Wait(kTurn); ++turns) {
    Traffic traffic;
    exchanges_.Look(traffic);
    if (!traffic.broken.empty() && ++turns_broken == kTurnsForNews) {
      return Format("Lost {}: it left the group, or its connection to rank {} was cut.",
                    Listed(traffic.broken), settings.rank);
    }
    if (turns * kTurn > settings.timeout + settings.silence) {
      return Format("Rank {} waited {} for {} to agree on a plan.", settings.rank,
                    FormatDuration(settings.timeout), Listed(traffic.awaited));
    }
  }
  return "";
}

}  // namespace shunter::reduce
