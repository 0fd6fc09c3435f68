#include "net/http/system_roots.h"

#include "base/file.h"

namespace shunter::http {

std::string SystemRootsFile() {
  // Debian's and Ubuntu's, RHEL's up to 9 and from 10, SUSE's and Alpine's.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (Exists(path)) return path;
  }
  return "";
}

}  // namespace shunter::http
