#pragma once

#include <atomic>
#include <cstdint>

#include "base/clock.h"
#include "reduce/sockets.h"

namespace shunter::reduce {

// Whether a rank's windows overflow some queue. All of its links share one, from any thread.
class Crowding {
 public:
  void NoteLoss(Nanos now);
  bool IsCrowded(Nanos now) const { return now < crowded_until_; }

 private:
  std::atomic<Nanos> first_loss_ = 0;
  std::atomic<int> losses_ = 0;
  std::atomic<Nanos> crowded_until_ = 0;
};

// How far a link may run ahead of its sums, and in what steps.
//
// Too little leaves the wire idle. Too much fills the switches' queues, where acknowledgements wait
// behind data and packets are dropped. So the window is a length of time at the link's rate. While
// the network is being measured that is the best rate so far: as long as the length exceeds the
// time a sum takes, the rate and so the window grow.
class Window {
 public:
  explicit Window(Nanos round_trip) : round_trip_(round_trip) { Resize(); }
  // For a fixed rate, in bytes a second.
  static Window Planned(double rate, Nanos round_trip);

  // Links that share a wire share it as their windows do. So that they finish together, one that is
  // `lead` bytes ahead of the others gets less, and one that is behind gets more.
  uint64_t Bytes(int64_t lead = 0) const;
  // One of a doubling series, so that ranks with unlike windows cut their streams at the same
  // places.
  uint64_t Chunk(uint64_t shard_bytes = UINT64_MAX) const;

  // No lead or traffic makes a planned one larger.
  uint64_t MostBytes() const { return most_bytes_; }

  // True if that completed a sample of the rate, which happens every few windows.
  bool Received(uint64_t bytes, Nanos now);
  // The link ran out of work, so the time until its next sum tells nothing.
  void Pause() { sample_start_ = kNever; }
  void SetHalved(bool halved);

 private:
  bool IsLong() const { return round_trip_ > kLongRoundTrip; }
  void Resize();

  Nanos round_trip_;
  double rate_ = 0;
  // 0 while the network is being measured.
  double planned_rate_ = 0;
  uint64_t most_bytes_ = 0;
  bool halved_ = false;
  uint64_t bytes_ = 0;
  uint64_t chunk_ = 0;
  Nanos sample_start_ = kNever;
  uint64_t sample_bytes_ = 0;
};

}  // namespace shunter::reduce
