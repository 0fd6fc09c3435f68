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
};

StatusOr<Certificates> LoadCertificates(const std::string& path);
// Makes new ones if `path` does not exist.
Status EnsureCertificates(const std::string& path);

// Stores only the authority of another service, which is all that its clients need.
Status StoreAuthority(const std::string& path, const std::string& authority_pem);

// Of the certificate's key, as curl's --pinnedpubkey takes it: "sha256//BASE64".
std::string FingerprintOf(const std::string& certificate_pem);

}  // namespace shunter::auth
