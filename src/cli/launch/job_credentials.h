#pragma once

#include <string>

#include "api/spec/job_file.h"
#include "cli/context.h"
#include "client/launcher/member.h"

// How the credentials that a job's variables refer to reach its target. See
// api/spec/passed_variables.h.
namespace shunter::cli {

// All that the job refers to, by their variables' names. A copy of a job has none `given`, so they
// come from this shell, or from the files that the job's first run read.
StatusOr<StringMap> CredentialsFor(const Context& context, spec::AnyJob job,
                                   const StringMap& given);

// A copy of `job` that the service's own user submits is not isolated. So if `job` is a member's,
// this asks first.
Status ApproveCopyOf(const Context& context, const spec::AnyJob& job);

// Removes those of `env_files` that hold credentials from the files that are to be packaged.
void LeaveOutCredentials(const Strings& env_files, launcher::Members& packaged);

// Vertex has no other place for them than the job itself. The user is warned of that.
void WriteCredentialsInto(spec::AnyJob& job, const StringMap& secrets);

// Sends credentials to a shunter service with each request.
class CredentialsConnection final : public client::Connection {
 public:
  CredentialsConnection(client::Connection* inner, const StringMap& secrets);

  StatusOr<http::ClientResponse> Send(http::ClientRequest request) override;
  const StateFolder* State() const override { return inner_->State(); }
  bool IsGoogle() const override { return inner_->IsGoogle(); }
  Nanos Now() const override { return inner_->Now(); }

 private:
  client::Connection* inner_;
  std::string header_;
};

}  // namespace shunter::cli
