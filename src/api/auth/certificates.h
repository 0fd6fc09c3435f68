#pragma once

#include <string>

#include "base/status.h"

namespace shunter::auth {

// A certificate for Google's API hosts, and the local authority that vouches for it. The authority
// can sign for no other name, and its key is thrown away once it has signed this one.
struct Certificates {
  std::string authority_pem;
  std::string server_pem;
  std::string server_key_pem;
  // For BUCKET.storage.googleapis.com, if `server_pem` does not cover those names. `authority_pem`
  // then has a second authority, which signed this one.
  std::string bucket_pem;
  std::string bucket_key_pem;
};

StatusOr<Certificates> LoadCertificates(const std::string& path);
// Makes new ones if `path` does not exist, and adds one for buckets' hosts if it has none. What is
// there stays, since running jobs, prepared shells and a team's logins trust it.
StatusOr<Certificates> EnsureCertificates(const std::string& path);

// Stores only the authority of another service, which is all that its clients need.
Status StoreAuthority(const std::string& path, const std::string& authority_pem);

struct KeyedCertificate {
  std::string pem;
  std::string key_pem;
};

// For machines that trust only each other.
StatusOr<KeyedCertificate> MakeClusterAuthority();
// One that a machine at that IP address shows both as a server and as a client.
StatusOr<KeyedCertificate> IssueForAddress(const KeyedCertificate& authority,
                                           const std::string& address);

// Of the certificate's key, as curl's --pinnedpubkey takes it: "sha256//BASE64".
std::string FingerprintOf(const std::string& certificate_pem);

}  // namespace shunter::auth
