#pragma once

#include <list>
#include <map>
#include <thread>

#include "reduce/client/group.h"
#include "reduce/reducer.h"
#include "reduce/testing.h"

// For tests only: whole groups, and what their operations must give.
namespace shunter::reduce {

// Ranks as threads, with real reducers and real sockets.
struct Cluster {
  // `ranks_hosts` has a letter for each rank, which names its machine.
  Cluster(std::string ranks_hosts, int reducer_count)
      : hosts(std::move(ranks_hosts)),
        settings{.size = static_cast<uint32_t>(hosts.size()), .secret = "secret"} {
    for (int i = 0; i < reducer_count; ++i) {
      reducers.emplace_back(
          Reducer::Options{.listen = {.host = "127.0.0.1"}, .secret = "secret", .threads = 2});
      settings.reducers.push_back(reducers.back().Address());
    }
    network = Network(1 + reducer_count, {.bandwidth = 1e8});
  }

  // Returns each rank's error.
  Strings Run(const std::function<void(Group&, uint32_t)>& body) const {
    std::optional<Meeting> meeting = Meeting::Open("127.0.0.1");
    const MeetingAddress address = meeting->address;
    Strings errors(settings.size - absent);
    std::vector<std::thread> threads;
    threads.reserve(errors.size());
    for (uint32_t rank = 0; rank < errors.size(); ++rank) {
      threads.emplace_back([&, rank] {
        Settings own = settings;
        own.rank = rank;
        own.host_id = hosts[rank];
        if (rank + 1 == errors.size()) change_last(own);
        errors[rank] = ErrorOf([&] {
          Group group(own, address, rank == 0 ? std::move(meeting) : std::nullopt, network);
          body(group, rank);
        });
      });
    }
    for (std::thread& thread : threads) thread.join();
    return errors;
  }

  std::string hosts;
  Settings settings;
  std::list<Reducer> reducers;
  std::optional<Network> network;
  std::function<void(Settings&)> change_last = [](Settings&) {};
  uint32_t absent = 0;
};

inline void Sum(Group& group, size_t count, Type type = Type::kFloat32) {
  Bytes buffer(count * SizeOf(type));
  group.Start({.input = buffer.data(), .output = buffer.data(), .count = count, .type = type})
      ->Wait();
}

struct Case {
  Operands operands;
  bool in_place = false;
  std::vector<Bytes> inputs;
  // In a reduce-scatter, of all ranks together.
  Bytes expected;
};

inline Bytes PlainConvert(Type from, Type to, const Bytes& bytes) {
  if (from == to) return bytes;
  if (from == Type::kFloat16) return PlainConvert<_Float16, float>(bytes);
  if (from == Type::kBfloat16) return PlainConvert<PlainBfloat16, float>(bytes);
  return to == Type::kFloat16 ? PlainConvert<float, _Float16>(bytes)
                              : PlainConvert<float, PlainBfloat16>(bytes);
}

// As the manual has it: in rank order within each machine, and then the machines in order.
inline Bytes PlainResult(const Case& one, const Cluster& cluster) {
  const Type type = one.operands.type;
  const Operator op = one.operands.op;
  const size_t size = one.inputs.size();
  if (size == 1) return one.inputs.front();
  if (type >= Type::kInt32) return PlainReduce(type, op, one.inputs, size);
  Type wire = SizeOf(type) == 2 ? Type::kFloat32 : type;
  if (cluster.settings.narrow_wire && op <= Operator::kAverage && type != Type::kFloat16 &&
      type != Type::kFloat64)
    wire = Type::kBfloat16;
  std::map<size_t, std::vector<Bytes>> by_machine;
  for (size_t rank = 0; rank < size; ++rank)
    by_machine[cluster.hosts.find(cluster.hosts[rank])].push_back(
        PlainConvert(type, wire, one.inputs[rank]));
  std::vector<Bytes> parts = by_machine[0];
  if (by_machine.size() > 1) {
    parts.clear();
    for (const auto& [leader, inputs] : by_machine)
      parts.push_back(PlainReduce(wire, op, inputs, 1));
  }
  return PlainConvert(wire, type, PlainReduce(wire, op, parts, size));
}

inline Case RandomCase(const Operands& operands, const Cluster& cluster, std::mt19937_64& random) {
  Case made{.operands = operands, .in_place = random() % 2 == 0};
  const size_t size = cluster.hosts.size();
  const size_t blocks = operands.collective == Collective::kReduceScatter ? size : 1;
  for (size_t rank = 0; rank < size; ++rank) {
    const Bytes& input =
        made.inputs.emplace_back(RandomElements(operands.type, blocks * operands.count, random));
    made.expected.insert(made.expected.end(), input.begin(), input.end());
  }
  if (operands.collective != Collective::kAllgather) made.expected = PlainResult(made, cluster);
  return made;
}

// One case under way on one rank.
class Trial {
 public:
  Trial(const Case& one, Group& group, uint32_t rank) : expected_(one.expected) {
    const Bytes& input = one.inputs[rank];
    const size_t bytes = one.operands.count * SizeOf(one.operands.type);
    const bool scatters = one.operands.collective == Collective::kReduceScatter;
    const bool gathers = one.operands.collective == Collective::kAllgather;
    if (scatters) expected_ = expected_.subspan(rank * bytes, bytes);
    buffer_.resize(one.expected.size());
    output_ = std::span(buffer_).subspan(scatters ? rank * bytes : 0, expected_.size());
    Operands operands = one.operands;
    operands.input = input.data();
    operands.output = output_.data();
    if (one.in_place) {
      std::byte* place = buffer_.data() + (gathers ? rank * bytes : 0);
      std::ranges::copy(input, place);
      operands.input = place;
    }
    request_ = group.Start(operands);
  }

  // It then spoils the buffer, as a user may.
  void ExpectPlainResult(const Group& group) {
    request_->Wait();
    EXPECT_TRUE(std::ranges::equal(output_, expected_))
        << Describe(request_->Asked()) << " on rank " << group.Setup().rank << " of\n"
        << group.Description();
    std::ranges::fill(buffer_, std::byte{0x55});
  }

 private:
  Bytes buffer_;
  std::span<std::byte> output_;
  std::span<const std::byte> expected_;
  std::shared_ptr<Request> request_;
};

// All are in flight at once, and are waited for last to first.
inline void ExpectPlainResults(const std::vector<Case>& cases, Group& group, uint32_t rank) {
  std::list<Trial> trials;
  for (const Case& one : cases) trials.emplace_front(one, group, rank);
  for (Trial& trial : trials) trial.ExpectPlainResult(group);
}

}  // namespace shunter::reduce
