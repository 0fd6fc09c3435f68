#pragma once

#include <string>

#include "base/status.h"

namespace shunter::proxy {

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

}  // namespace shunter::proxy
