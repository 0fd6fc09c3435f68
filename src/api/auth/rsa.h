#pragma once

#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/status.h"

// The keys and signatures of Google's service accounts: RSA with SHA-256. Keys are in PEM.
namespace shunter::auth {

struct RsaKey {
  std::string public_pem;
  // Empty if it is not known.
  std::string private_pem;
  Nanos expiry = kNever;
};

StatusOr<RsaKey> MakeRsaKey();
// The public key of an X.509 certificate in PEM.
StatusOr<RsaKey> RsaKeyOfCertificate(const std::string& pem);

StatusOr<std::string> SignWithRsa(const std::string& private_pem, std::string_view text);
bool IsRsaSignature(const std::string& public_pem, std::string_view text,
                    std::string_view signature);

}  // namespace shunter::auth
