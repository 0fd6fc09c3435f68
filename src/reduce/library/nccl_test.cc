// The plugin in threads, where sanitizers can watch. tests/ drives the real file.

#include <algorithm>
#include <barrier>
#include <numeric>
#include <thread>

#include "reduce/client/meeting.h"
#include "reduce/library/nccl_abi.h"
#include "reduce/library/nccl_connection.h"
#include "reduce/sockets.h"
#include "reduce/testing.h"

namespace shunter::reduce {
namespace {

using Handle = std::array<char, nccl::kHandleBytes>;

void Ok(nccl::Result result) {
  if (result != nccl::Result::kSuccess) throw Failed("Result {}", static_cast<int>(result));
}

int SizeWhenDone(nccl::Result (*test)(void*, int*, int*), void* request) {
  int size = -1;
  for (int done = 0; done == 0; std::this_thread::yield()) Ok(test(request, &done, &size));
  return size;
}

TEST(NcclPluginTest, BothTablesWorkFromListenToClose) {
  const nccl::Net& net = ncclNetPlugin_v6;
  const nccl::CollNet& collective = ncclCollNetPlugin_v6;
  std::array<Handle, 2> net_handles{};
  std::array<Handle, 2> collective_handles{};
  std::barrier exchanged(2);
  const auto be_rank = [&](int rank) {
    void* listener = nullptr;
    void* meeting = nullptr;
    Ok(net.listen(0, &net_handles.at(rank), &listener));
    Ok(collective.listen(0, &collective_handles.at(rank), &meeting));
    exchanged.arrive_and_wait();
    void* sender = nullptr;
    void* receiver = nullptr;
    while (sender == nullptr) Ok(net.connect(0, &net_handles.at(1 - rank), &sender));
    while (receiver == nullptr) Ok(net.accept(listener, &receiver));

    int own = rank + 1;
    std::array<int, 2> got{};
    void* into = got.data();
    int room = sizeof got;
    std::array<void*, 2> requests{};
    Ok(net.receive(receiver, 1, &into, &room, &rank, &into, requests.data()));
    Ok(net.send(sender, &own, sizeof own, rank, &own, &requests[1]));
    for (void* request : requests) EXPECT_EQ(SizeWhenDone(net.test, request), 4);

    void* comm = nullptr;
    std::array<void*, 2> handles = {collective_handles.data(), &collective_handles[1]};
    Ok(collective.connect(handles.data(), 2, rank, meeting, &comm));
    Ok(collective.allreduce(comm, &own, &got[1], 1, nccl::DataType::kInt32, nccl::Reduction::kSum,
                            nullptr, nullptr, requests.data()));
    EXPECT_EQ(SizeWhenDone(collective.test, requests[0]), 4);
    EXPECT_THAT(got, testing::ElementsAre(2 - rank, 3));
    for (const nccl::Result result :
         {collective.close_listener(meeting), collective.close(comm), net.close_listener(listener),
          net.close_sender(sender), net.close_receiver(receiver)}) {
      Ok(result);
    }
  };
  const std::jthread other(be_rank, 1);
  be_rank(0);
}

TEST(NcclPluginTest, ACallerWithAWrongTokenOrImpossibleCountsIsDropped) {
  const nccl::Net& net = ncclNetPlugin_v6;
  Handle handle{};
  void* listener = nullptr;
  Ok(net.listen(0, &handle, &listener));
  const MeetingAddress address = MeetingAddress::Parse(handle.data());
  // A socket's index, the number of helpers' sockets, and the number of threads.
  const auto greeting = [](const Token& token, std::array<char, 3> counts) {
    return std::string(BytesOf(token)).append(counts.data(), counts.size());
  };
  for (const std::string& wrong :
       {greeting(RandomToken(), {0, 0, 0}), greeting(address.token, {1, 0, 0}),
        greeting(address.token, {0, 0, 1}), greeting(address.token, {0, 1, 0}),
        greeting(address.token, {0, 65, 1})}) {
    const Fd caller = Connect(address.endpoint, SteadyNanos() + kMinute);
    ASSERT_TRUE(SendExactly(caller.Get(), wrong, SteadyNanos() + kMinute));
    void* receiver = nullptr;
    while (receiver == nullptr && !AwaitReadable(caller.Get(), SteadyNanos() + kMillisecond))
      Ok(net.accept(listener, &receiver));
    EXPECT_EQ(receiver, nullptr);
  }
  Ok(net.close_listener(listener));
}

TEST(NcclTunerTest, ChoosesAmongWhatCanRun) {
  using nccl::kAllGather, nccl::kAllReduce, nccl::kReduceScatter, nccl::kRing;
  constexpr int kDirect = nccl::kCollNetDirect;
  constexpr int kChain = nccl::kCollNetChain;
  constexpr int kBroadcast = 0;
  constexpr float kNo = -1;
  struct Case {
    std::string_view name;
    int collective;
    size_t nodes;
    // Of the tree, the ring, Direct and Chain.
    std::array<float, 4> costs;
    int want;
  };
  // NOLINTBEGIN(modernize-use-designated-initializers): a table.
  const std::vector<Case> cases = {
      {"reducers over a ring", kAllReduce, 2, {60, 50, kNo, 9000}, kChain},
      {"never Chain where Direct can run", kAllReduce, 2, {60, 50, 9000, 1}, kDirect},
      {"no CollNet", kAllReduce, 2, {60, 50, kNo, kNo}, kRing},
      {"Chain if the user allows only that", kAllReduce, 2, {kNo, kNo, kNo, 9000}, kChain},
      {"a large gather", kAllGather, 16, {kNo, 50, 55, kNo}, kRing},
      {"a small gather on many nodes", kAllGather, 16, {kNo, 50, 20, kNo}, kDirect},
      {"a gather on few nodes", kAllGather, 3, {kNo, 50, 20, kNo}, kRing},
      {"a scatter on few nodes", kReduceScatter, 2, {kNo, 50, 20, kNo}, kRing},
      {"a scatter if the user allows no ring", kReduceScatter, 2, {kNo, kNo, 20, kNo}, kDirect},
      {"a broadcast", kBroadcast, 2, {kNo, 50, kNo, kNo}, kRing},
  };
  // NOLINTEND(modernize-use-designated-initializers)
  for (Case c : cases) {
    SCOPED_TRACE(c.name);
    void* context = nullptr;
    int channels = 0;
    Ok(ncclTunerPlugin_v4.init(8 * c.nodes, c.nodes, nullptr, &context));
    Ok(ncclTunerPlugin_v4.choose(context, c.collective, 1, 1, c.costs.data(), 4, 1, 0, &channels));
    Ok(ncclTunerPlugin_v4.destroy(context));
    std::ranges::replace(c.costs, kNo, 1e9F);
    EXPECT_EQ(std::ranges::min_element(c.costs) - c.costs.begin(), c.want);
  }
}

struct ConnectedPair {
  std::unique_ptr<nccl::Connection> sender;
  std::unique_ptr<nccl::Connection> receiver;

  ConnectedPair(size_t helper_sockets, size_t threads) {
    const Fd listener = Listen({.host = "127.0.0.1"});
    std::array<std::vector<Fd>, 2> ends;
    while (ends[0].size() <= helper_sockets) {
      ends[0].push_back(Connect(LocalEndpoint(listener.Get()), SteadyNanos() + kMinute));
      AwaitReadable(listener.Get(), SteadyNanos() + kMinute);
      ends[1].push_back(AcceptIfAny(listener.Get()));
    }
    sender = std::make_unique<nccl::Connection>(std::move(ends[0]), threads, /*sends=*/true);
    receiver = std::make_unique<nccl::Connection>(std::move(ends[1]), threads, /*sends=*/false);
  }
};

TEST(NcclConnectionTest, MessagesOfAnySizeArriveInOrderOverAnyNumberOfSockets) {
  constexpr std::array kSizes = {3'000'001, 0, 8192, 8193, 65'537, 1, 524'288};
  for (const auto& [sockets, threads] : {std::pair(0, 0), {1, 1}, {6, 2}}) {
    SCOPED_TRACE(sockets);
    std::vector<uint32_t> source(1'000'000);
    std::iota(source.begin(), source.end(), 0);
    std::vector<std::string> rooms(kSizes.size(), std::string(3'000'001, '\0'));
    ConnectedPair pair(sockets, threads);
    std::vector<std::pair<nccl::Message*, nccl::Message*>> posted;
    posted.reserve(kSizes.size());
    for (size_t i = 0; i < kSizes.size(); ++i) {
      posted.emplace_back(pair.sender->Post(&source[i], kSizes.at(i)),
                          pair.receiver->Post(rooms[i].data(), static_cast<int>(rooms[i].size())));
    }
    for (size_t i = 0; i < kSizes.size(); ++i) {
      const auto [sent, received] = posted[i];
      for (bool done = false; !done; std::this_thread::yield()) {
        const bool has_left = pair.sender->Advance(*sent);
        done = pair.receiver->Advance(*received) && has_left;
      }
      EXPECT_TRUE(rooms[i].substr(0, received->size) ==
                  std::string_view(reinterpret_cast<char*>(&source[i]), kSizes.at(i)));
      pair.sender->Forget(sent);
      pair.receiver->Forget(received);
    }
  }
}

TEST(NcclConnectionTest, ASenderThatGoesInMidMessageIsAnError) {
  // More than the sockets can hold, so that the sender cannot finish alone.
  std::vector<char> message(size_t{64} << 20U);
  ConnectedPair pair(2, 1);
  pair.sender->Post(message.data(), static_cast<int>(message.size()));
  pair.sender.reset();
  const nccl::Message* received =
      pair.receiver->Post(message.data(), static_cast<int>(message.size()));
  const auto receive = [&] {
    while (!pair.receiver->Advance(*received)) std::this_thread::yield();
  };
  EXPECT_THAT(receive, testing::ThrowsMessage<Error>(testing::HasSubstr("Lost the rank on 127.")));
}

}  // namespace
}  // namespace shunter::reduce
