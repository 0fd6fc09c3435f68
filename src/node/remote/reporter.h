#pragma once

#include <map>
#include <string>

#include "node/attempt_spec.h"
#include "node/remote/sent_file.h"
#include "node/remote/service_link.h"

namespace shunter::remote {

// Sends the service what a replica writes to its copy of the attempt's folder. The files are the
// buffer, so an outage of any length loses nothing.
class Reporter {
 public:
  enum class Outcome : uint8_t { kNothingNew, kSent, kMoreToSend };

  Reporter(node::AttemptSpec spec, const Welcome& welcome, const Ticket& ticket)
      : spec_(std::move(spec)),
        replica_(welcome.replica),
        earlier_sizes_(welcome.sizes),
        link_(ticket) {}

  // The replica's end is held back until it is `final`, which it is once its files have arrived.
  // The service gets a status only with all that was written before it.
  StatusOr<Outcome> SendChanges(bool final);
  bool HasShells() const { return !printed_through_.empty(); }

 private:
  void AddShells(Report& report, size_t& budget);
  // False if some of them did not fit.
  bool AddFiles(Report& report, size_t& budget);
  // False if the service has lost something that it had.
  bool Confirm(const Report& report, Receipt receipt);

  const node::AttemptSpec spec_;
  const node::AttemptFolder folder_ = spec_.Folder();
  const std::string replica_;
  std::map<std::string, int64_t> earlier_sizes_;
  ServiceLink link_;
  std::map<std::string, SentFile> files_;
  std::map<std::string, int64_t> printed_through_;
  // The status, the claim and the stop, as the service last confirmed them.
  std::string confirmed_state_;
};

}  // namespace shunter::remote
