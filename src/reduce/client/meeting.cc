#include "reduce/client/meeting.h"

#include <charconv>
#include <future>
#include <list>
#include <map>

#include "base/encoding.h"
#include "reduce/client/blame.h"
#include "reduce/client/dial.h"
#include "reduce/client/notes.h"
#include "reduce/error.h"
#include "reduce/gate.h"

namespace shunter::reduce {
namespace {

constexpr Nanos kTimeToAnswer = 5 * kSecond;

Token ParseToken(std::string_view hex) {
  Token token{};
  bool whole = hex.size() == 2 * token.size();
  for (size_t i = 0; whole && i < token.size(); ++i) {
    const char* digits = hex.data() + 2 * i;
    whole = std::from_chars(digits, digits + 2, token.at(i), 16).ptr == digits + 2;
  }
  if (!whole) throw Invalid("The meeting's token {} is damaged. Pass it on whole.", Quoted(hex));
  return token;
}

// A rank's address, and what all must agree on.
Json CardOf(const Settings& settings, const Endpoint& own) {
  Strings reducers;
  for (const Endpoint& reducer : settings.reducers) reducers.push_back(reducer.Text());
  return {{"address", own.Text()},
          // Ranks that reach each other at one address share a network namespace and a kernel.
          {"host", Format("{} {}", own.host, settings.host_id)},
          {"size", Format("a size of {}", settings.size)},
          {"reducers", reducers.empty() ? "no reducers" : "the reducers " + Join(reducers, ",")},
          {"wire", settings.narrow_wire ? "the wire bfloat16" : "the wire float32"}};
}

Json Refusal(const std::string& reason) { return {{"failed", reason}}; }

Directory ReadAnswer(const Json& answer, const Settings& settings) {
  if (answer.contains("failed")) throw Failed("{}", JsonString(answer, "failed"));
  Directory directory{.group = ParseToken(JsonString(answer, "group"))};
  for (const std::string& address : Split(JsonString(answer, "workers"), ','))
    directory.workers.push_back(ParseEndpoint(address, "Rank 0's directory"));
  for (const Json& host : JsonField(answer, "hosts")) directory.hosts.push_back(DumpJson(host));
  if (directory.workers.size() != settings.size || directory.hosts.size() != settings.size)
    throw Failed("The directory of rank 0 is damaged.");
  return directory;
}

class Host : public Task {
 public:
  Host(Loop& loop, Meeting meeting, const Settings& settings, const Endpoint& own,
       std::promise<Json>& outcome)
      : Task(loop),
        settings_(settings),
        outcome_(outcome),
        deadline_(SteadyNanos() + settings.timeout),
        cards_({{0, CardOf(settings, own)}}) {
    gate_.emplace(loop, std::move(meeting.listener),
                  Gate::Options{.secret = settings.secret,
                                .group = meeting.address.token,
                                .on_admitted = [this](const Hello& hello,
                                                      Fd fd) { Admit(hello, std::move(fd)); },
                                .on_dropped = [this](const std::string& why) { dropped_ = why; }});
    Schedule();
  }

  void Run() override {
    if (done_) return;
    if (answer_.is_null()) {
      answer_ = Decide();
      if (answer_.is_null()) return ScheduleAt(deadline_);
      deadline_ = SteadyNanos() + kTimeToAnswer;
      // Closed before anyone learns the outcome, so that the next meeting can have the port. After
      // a failure it stays a little, to tell those who are still on their way.
      if (!answer_.contains("failed")) gate_.reset();
    }
    bool flushed = true;
    for (Guest& guest : guests_) {
      if (!std::exchange(guest.answered, true)) guest.notes.Send(answer_);
      flushed = guest.notes.Flush() && flushed;
    }
    done_ = (flushed && guests_.size() + 1 >= settings_.size) || SteadyNanos() >= deadline_ ||
            (flushed && timed_out_);
    if (done_) return outcome_.set_value(answer_);
    ScheduleAt(deadline_);
  }

 private:
  struct Guest {
    Guest(Task& owner, Fd fd, uint32_t number) : notes(owner, std::move(fd)), rank(number) {}

    Notes notes;
    uint32_t rank;
    bool answered = false;
  };

  void Admit(const Hello& hello, Fd connection) {
    if (hello.purpose == Purpose::kMeeting)
      guests_.emplace_back(*this, std::move(connection), hello.rank);
  }

  // Null while it is too early to say.
  Json Decide() {
    for (Guest& guest : guests_) {
      std::vector<Json> notes;
      guest.notes.Receive(notes);
      if (!notes.empty() && !cards_.emplace(guest.rank, notes.front()).second)
        return Refusal(Format("Two processes claim rank {}. Give each its own RANK.", guest.rank));
      if (guest.notes.Ended())
        return Refusal(Format("The group lost rank {} while it was forming.", guest.rank));
    }
    if (const std::string sizes = DisagreementOn("size"); !sizes.empty()) return Refusal(sizes);
    if (cards_.size() == settings_.size) return Conclude();
    timed_out_ = SteadyNanos() >= deadline_;
    if (!timed_out_) return nullptr;
    std::vector<uint32_t> missing;
    for (uint32_t rank = 0; rank < settings_.size; ++rank) {
      if (!cards_.contains(rank)) missing.push_back(rank);
    }
    return Refusal(Format("The group waited {} for {} to join.{}",
                          FormatDuration(settings_.timeout), RanksNamed(missing),
                          dropped_.empty() ? "" : " " + dropped_));
  }

  Json Conclude() const {
    for (const char* field : {"reducers", "wire"}) {
      if (const std::string views = DisagreementOn(field); !views.empty()) return Refusal(views);
    }
    Strings addresses;
    Strings hosts;
    for (const auto& [rank, card] : cards_) {
      addresses.push_back(JsonString(card, "address"));
      hosts.push_back(JsonString(card, "host"));
    }
    return {{"group", HexEncode(BytesOf(RandomToken()))},
            {"workers", Join(addresses, ",")},
            {"hosts", hosts}};
  }

  std::string DisagreementOn(const std::string& field) const {
    std::map<uint32_t, std::string> views;
    for (const auto& [rank, card] : cards_) views[rank] = JsonString(card, field);
    const std::string camps = Disagreement(views);
    return camps.empty() ? "" : Format("The ranks are set up differently: {}.", camps);
  }

  const Settings& settings_;
  std::promise<Json>& outcome_;
  Nanos deadline_;
  std::map<uint32_t, Json> cards_;
  std::list<Guest> guests_;
  std::optional<Gate> gate_;
  std::string dropped_;
  Json answer_;
  bool timed_out_ = false;
  bool done_ = false;
};

class Visitor : public Task {
 public:
  Visitor(Loop& loop, Fd connection, const Json& card, Nanos patience, std::promise<Json>& outcome)
      : Task(loop),
        notes_(*this, std::move(connection)),
        deadline_(SteadyNanos() + patience),
        outcome_(&outcome) {
    notes_.Send(card);
  }

  void Run() override {
    notes_.Flush();
    std::vector<Json> answers;
    notes_.Receive(answers);
    if (notes_.Ended()) answers.push_back(Refusal("The group lost rank 0 while it was forming."));
    if (SteadyNanos() >= deadline_)
      answers.push_back(Refusal("The group did not form in time, and rank 0 did not say why."));
    if (answers.empty()) return ScheduleAt(deadline_);
    if (outcome_ != nullptr) std::exchange(outcome_, nullptr)->set_value(answers.front());
  }

 private:
  Notes notes_;
  Nanos deadline_;
  std::promise<Json>* outcome_;
};

// Runs a task on a loop of its own until it has the answer.
template <typename Party, typename... Arguments>
Json AnswerOf(Arguments&&... arguments) {
  std::promise<Json> outcome;
  std::future<Json> answer = outcome.get_future();
  Loop loop;
  std::optional<Party> party;
  loop.Call([&] { party.emplace(loop, std::forward<Arguments>(arguments)..., outcome); });
  answer.wait();
  loop.Stop();
  return answer.get();
}

}  // namespace

MeetingAddress MeetingAddress::Parse(std::string_view text) {
  const auto [endpoint, token] = Cut(text, "/");
  MeetingAddress address{.endpoint = ParseEndpoint(endpoint, "The address of rank 0")};
  if (address.endpoint.host.empty() || address.endpoint.port == 0)
    throw Invalid("The address of rank 0 is {}. Give both a host and a port.", Quoted(text));
  if (!token.empty()) address.token = ParseToken(token);
  return address;
}

std::string MeetingAddress::Text() const {
  return Format("{}/{}", endpoint.Text(), HexEncode(BytesOf(token)));
}

Meeting Meeting::Open(const std::string& host) {
  Fd listener = Listen({.host = host});
  const Endpoint endpoint = LocalEndpoint(listener.Get());
  return {.address = {.endpoint = endpoint, .token = RandomToken()},
          .listener = std::move(listener)};
}

Meeting Meeting::OpenAt(const MeetingAddress& address) {
  // A machine's own name often means 127.0.1.1 to it alone, and a cloud's address no interface.
  Endpoint where = address.endpoint;
  if (!NamesLoopback(where.host)) where.host = Contains(LocalAddressToward(where), ":") ? "::" : "";
  return {.address = address, .listener = Listen(where)};
}

Directory HostMeeting(Meeting meeting, const Settings& settings, const Endpoint& own) {
  return ReadAnswer(AnswerOf<Host>(std::move(meeting), settings, own), settings);
}

Directory AttendMeeting(const MeetingAddress& address, const Settings& settings,
                        const Endpoint& own) {
  // An address with a token comes from a rank 0 that was already listening.
  const Target host{
      .name = "rank 0", .endpoint = address.endpoint, .may_start_late = address.token == Token()};
  const Hello hello{.purpose = Purpose::kMeeting,
                    .group = address.token,
                    .rank = settings.rank,
                    .size = settings.size};
  Fd connection = Dial(host, hello, settings, settings.timeout).socket;
  return ReadAnswer(AnswerOf<Visitor>(std::move(connection), CardOf(settings, own),
                                      settings.timeout + kTimeToAnswer),
                    settings);
}

}  // namespace shunter::reduce
