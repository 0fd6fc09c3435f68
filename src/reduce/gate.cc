#include "reduce/gate.h"

#include <cerrno>

#include "base/crypto.h"
#include "reduce/sockets.h"

namespace shunter::reduce {
namespace {

constexpr Nanos kTimeToSpeak = 30 * kSecond;
constexpr size_t kMaxCallers = size_t{2} * kMaxRanks;
constexpr int kAcceptsPerTurn = 64;
constexpr Nanos kRecheck = 100 * kMillisecond;

bool IsSensible(const Hello& hello) {
  return hello.purpose <= Purpose::kCheck && hello.rank < hello.size && hello.size <= kMaxRanks &&
         hello.lane < kMaxLanes;
}

}  // namespace

Gate::Gate(Loop& loop, Fd listener, Options options)
    : Task(loop), options_(std::move(options)), listener_(*this, std::move(listener)) {}

// A forked child may hold a copy of the listener, and would keep the port taken.
Gate::~Gate() { shutdown(listener_.Get(), SHUT_RDWR); }

void Gate::Run() {
  callers_.remove_if([this](Caller& caller) { return Hear(caller); });
  AcceptCallers();
  if (!callers_.empty()) ScheduleAt(SteadyNanos() + kRecheck);
}

void Gate::AcceptCallers() {
  for (int i = 0; i < kAcceptsPerTurn; ++i) {
    Fd connection = AcceptIfAny(listener_.Get());
    if (!connection.IsOpen() && errno == EAGAIN) return;
    // Those who idle at the gate give way to newcomers, so that they cannot keep a job out.
    const bool out_of_files = !connection.IsOpen() && (errno == EMFILE || errno == ENFILE);
    if (out_of_files || callers_.size() >= kMaxCallers) {
      if (callers_.empty()) return ScheduleAt(SteadyNanos() + kRecheck);
      Drop(callers_.front(), "too many connections are open");
      callers_.pop_front();
      if (out_of_files) break;
    }
    if (!connection.IsOpen()) continue;
    Caller& caller =
        callers_.emplace_back(*this, std::move(connection), SteadyNanos() + kTimeToSpeak);
    caller.socket.Send(
        BytesOf(Greeting{.threads = options_.threads, .challenge = caller.challenge}));
  }
  Schedule();
}

bool Gate::Hear(Caller& caller) {
  caller.received += caller.socket.Receive(reinterpret_cast<char*>(&caller.hello) + caller.received,
                                           sizeof(Hello) - caller.received);
  const Preamble& preamble = caller.hello.preamble;
  if (preamble.magic != Preamble().magic) {
    Drop(caller, "it does not speak shunter's protocol");
  } else if (caller.received >= sizeof preamble && preamble.version != kWireVersion) {
    Drop(caller, Format("it speaks wire version {}, not {}", preamble.version, kWireVersion));
  } else if (caller.received == sizeof(Hello)) {
    Judge(caller);
  } else {
    // One that leaves without a word is a readiness probe, and no news.
    return caller.socket.HungUp() || SteadyNanos() > caller.deadline;
  }
  return true;
}

void Gate::Judge(Caller& caller) {
  const Hello& hello = caller.hello;
  const Proof expected = Prove(options_.secret, caller.challenge, hello);
  if (!options_.secret.empty() && !SecretsEqual(BytesOf(expected), BytesOf(hello.proof))) {
    caller.socket.Send(BytesOf(Reply{.admission = Admission::kWrongSecret}));
    Drop(caller, "it lacks the secret");
  } else if (!IsSensible(hello)) {
    Drop(caller, "its rank, size or lane is out of range");
  } else if (options_.group && !SecretsEqual(BytesOf(*options_.group), BytesOf(hello.group))) {
    caller.socket.Send(BytesOf(Reply{.admission = Admission::kWrongGroup}));
    Drop(caller, "it belongs to another group");
  } else {
    caller.socket.Send(
        BytesOf(Reply{.admission = Admission::kAdmitted,
                      .proof = ProveListener(options_.secret, caller.challenge, hello)}));
    options_.on_admitted(hello, caller.socket.Release());
  }
}

void Gate::Drop(const Caller& caller, std::string_view reason) {
  if (SteadyNanos() < quiet_until_) return;
  quiet_until_ = SteadyNanos() + kSecond;
  const std::string host = RemoteEndpoint(caller.socket.Get()).host;
  options_.on_dropped(
      Format("Dropped a connection{}: {}.", host.empty() ? "" : " from " + host, reason));
}

}  // namespace shunter::reduce
