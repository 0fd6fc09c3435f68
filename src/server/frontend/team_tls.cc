#include "server/frontend/team_tls.h"

#include "api/auth/certificates.h"
#include "base/file.h"

namespace shunter::server {

StatusOr<std::unique_ptr<TeamTls>> TeamTls::Load(std::string certificate_file, std::string key_file,
                                                 const std::string& own_certificates) {
  auto tls = std::make_unique<TeamTls>();
  const MutexLock lock(tls->mutex_);
  tls->certificate_file_ = std::move(certificate_file);
  tls->key_file_ = std::move(key_file);
  if (!tls->certificate_file_.empty()) {
    RETURN_IF_ERROR(tls->ReadFiles());
    return tls;
  }
  ASSIGN_OR_RETURN(const auth::Certificates own, auth::LoadCertificates(own_certificates));
  ASSIGN_OR_RETURN(tls->server_, http::TlsServer::Create(own.server_pem, own.server_key_pem));
  tls->fingerprint_ = auth::FingerprintOf(own.server_pem);
  return tls;
}

http::TlsServer TeamTls::Current() {
  const MutexLock lock(mutex_);
  if (!certificate_file_.empty() && NowNanos() - read_time_ > kSecond) ReadFiles().IgnoreError();
  return server_;
}

Status TeamTls::ReadFiles() {
  constexpr size_t kLargest = size_t{1} << 20U;
  read_time_ = NowNanos();
  ASSIGN_OR_RETURN(const std::string certificate, ReadFile(certificate_file_, kLargest));
  ASSIGN_OR_RETURN(const std::string key, ReadFile(key_file_, kLargest));
  if (certificate + key == content_ && !content_.empty()) return OkStatus();
  StatusOr<http::TlsServer> server = http::TlsServer::Create(certificate, key);
  if (!server.ok()) {
    return InvalidArgument("Cannot serve with {} and {}. {}", certificate_file_, key_file_,
                           MessageOf(server.status()));
  }
  server_ = *std::move(server);
  content_ = certificate + key;
  return OkStatus();
}

}  // namespace shunter::server
