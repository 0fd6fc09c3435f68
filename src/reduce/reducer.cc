#include "reduce/reducer.h"

#include "base/encoding.h"

namespace shunter::reduce {

Reducer::Reducer(Options options)
    : options_(std::move(options)),
      loops_(StartLoops(options_.threads)),
      lanes_(loops_, [this](const Hello& hello, const Lane& lane) { Report(hello, lane); }) {
  Fd listener = Listen(options_.listen);
  address_ = LocalEndpoint(listener.Get());
  loops_.front()->Call([&] {
    gate_ = std::make_unique<Gate>(
        *loops_.front(), std::move(listener),
        Gate::Options{
            .secret = options_.secret,
            .threads = static_cast<uint32_t>(options_.threads),
            .on_admitted = [this](const Hello& hello, Fd fd) { Admit(hello, std::move(fd)); },
            .on_dropped = options_.warn});
  });
}

Reducer::Totals Reducer::Stop() {
  for (const auto& loop : loops_) loop->Stop();
  return {.groups = groups_, .bytes = bytes_of_ended_lanes_ + lanes_.BytesSummed()};
}

void Reducer::Admit(const Hello& hello, Fd connection) {
  if (hello.purpose == Purpose::kLane) lanes_.Add(hello, StreamOver(std::move(connection)));
  if (hello.purpose != Purpose::kCheck || hello.rank != 0) return;
  ++groups_;
  if (hello.size == 1) {
    options_.inform(Format("Group {:.8} is on one machine, and sums through shared memory.",
                           HexEncode(BytesOf(hello.group))));
  }
}

void Reducer::Report(const Hello& hello, const Lane& lane) {
  bytes_of_ended_lanes_ += lane.BytesSummed();
  const std::string name =
      Format("Lane {} of group {:.8}", hello.lane, HexEncode(BytesOf(hello.group)));
  if (lane.IsJammed()) options_.warn(name + " stopped, because its ranks disagreed.");
  options_.inform(Format("{} summed {:.1f} MB from each of {}.", name,
                         static_cast<double>(lane.BytesSummed()) / 1e6,
                         Counted(hello.size, "machine")));
}

}  // namespace shunter::reduce
