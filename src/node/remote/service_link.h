#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "base/file.h"
#include "node/remote/protocol.h"

namespace shunter::remote {

// The service is done with the attempt, or another agent has the replica.
inline bool IsDismissal(const Status& status) { return absl::IsUnauthenticated(status); }

// An agent's connection to the service, in TLS. It connects when it has to. A request is
// worth repeating after any error but a dismissal. One thread uses it at a time.
class ServiceLink {
 public:
  explicit ServiceLink(Ticket ticket) : ticket_(std::move(ticket)) {}

  StatusOr<std::string> Call(std::string_view verb, const Json& body);
  // The same for any path. It needs no attempt in the ticket, whose secret may be a job's token.
  StatusOr<std::string> Post(std::string_view path, const Json& body);

  template <typename Answer>
  StatusOr<Answer> Ask(std::string_view verb, const Json& body) {
    ASSIGN_OR_RETURN(const std::string text, Call(verb, body));
    return ParseJsonAs<Answer>(text);
  }

  // This machine's end of the last connection.
  const std::string& OwnAddress() const { return own_address_; }

 private:
  Status Connect();
  StatusOr<std::string> Exchange(const std::string& request);

  const Ticket ticket_;
  Fd socket_;
  std::shared_ptr<SSL> connection_;
  std::string own_address_;
};

}  // namespace shunter::remote
