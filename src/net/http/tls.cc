#include "net/http/tls.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

namespace shunter::http {
namespace {

constexpr size_t kBlockSize = size_t{256} << 10U;

Status TlsError(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return Unavailable("{}: {}.", what, reason == nullptr ? "the connection ended" : reason);
}

int ChooseProtocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* chosen_size,
                   const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  constexpr std::string_view kPreferred = "\x08http/1.1\x02h2";
  const int result =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size,
                            reinterpret_cast<const unsigned char*>(kPreferred.data()),
                            kPreferred.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

std::shared_ptr<BIO> PemSource(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free};
}

// Both directions of TlsStream::Splice. Nothing blocks, so neither can stall the other.
class Splicer {
 public:
  Splicer(SSL* connection, int socket, int plain)
      : connection_(connection), waiting_{pollfd{.fd = socket}, pollfd{.fd = plain}} {
    for (const pollfd& entry : waiting_) fcntl(entry.fd, F_SETFL, O_NONBLOCK);
  }

  void Run() {
    while (!ended_) {
      for (pollfd& entry : waiting_) entry.events = 0;
      const bool moved_in = MoveIn();
      const bool moved_out = MoveOut();
      if (moved_in || moved_out || ended_) continue;
      std::array<pollfd, 2> active = waiting_;
      for (pollfd& entry : active) entry.fd = entry.events == 0 ? -1 : entry.fd;
      poll(active.data(), active.size(), -1);
    }
  }

 private:
  using Buffer = std::array<char, 16384>;

  // Each turns a result into a count of bytes, noting what to wait for when there were none.
  size_t Secure(int result) {
    if (result > 0) return result;
    const int error = SSL_get_error(connection_, result);
    ended_ |= error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE;
    waiting_[0].events |= error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    return 0;
  }
  size_t Plain(ssize_t result, int16_t event) {
    if (result > 0) return result;
    ended_ |= result == 0 || (errno != EAGAIN && errno != EINTR);
    waiting_[1].events |= event;
    return 0;
  }

  bool MoveIn() {
    if (inbound_.empty()) {
      inbound_ = {in_.data(), Secure(SSL_read(connection_, in_.data(), sizeof in_))};
      return !inbound_.empty();
    }
    const size_t count = Plain(write(waiting_[1].fd, inbound_.data(), inbound_.size()), POLLOUT);
    inbound_.remove_prefix(count);
    return count > 0;
  }

  bool MoveOut() {
    if (outbound_.empty()) {
      outbound_ = {out_.data(), Plain(read(waiting_[1].fd, out_.data(), sizeof out_), POLLIN)};
      return !outbound_.empty();
    }
    const size_t count =
        Secure(SSL_write(connection_, outbound_.data(), static_cast<int>(outbound_.size())));
    outbound_.remove_prefix(count);
    return count > 0;
  }

  SSL* connection_;
  std::array<pollfd, 2> waiting_;
  Buffer in_{};
  Buffer out_{};
  std::string_view inbound_;
  std::string_view outbound_;
  bool ended_ = false;
};

}  // namespace

TlsStream::~TlsStream() {
  fcntl(socket_, F_SETFL, O_NONBLOCK);  // The farewell must not wait for a peer that has stalled.
  SSL_shutdown(connection_.get());
  ERR_clear_error();
}

StatusOr<size_t> TlsStream::Read(std::span<char> buffer) {
  size_t count = 0;
  if (SSL_read_ex(connection_.get(), buffer.data(), buffer.size(), &count) == 1) return count;
  if (SSL_get_error(connection_.get(), 0) == SSL_ERROR_ZERO_RETURN) return 0;
  return TlsError("Cannot read");
}

Status TlsStream::Write(std::string_view bytes) {
  size_t count = 0;
  if (SSL_write_ex(connection_.get(), bytes.data(), bytes.size(), &count) == 1) return OkStatus();
  return TlsError("Cannot write");
}

int TlsStream::SocketToWaitFor() const {
  return SSL_has_pending(connection_.get()) == 1 ? -1 : socket_;
}

bool TlsStream::SpeaksHttp2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(connection_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

void TlsStream::Splice(int plain) { Splicer(connection_.get(), socket_, plain).Run(); }

StatusOr<TlsServer> TlsServer::Create(const std::string& certificate_pem,
                                      const std::string& key_pem) {
  const std::shared_ptr<BIO> chain = PemSource(certificate_pem);
  const std::shared_ptr<X509> certificate(PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr),
                                          X509_free);
  // With no password at all, OpenSSL would ask the terminal for one.
  std::string no_password;
  const std::shared_ptr<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(PemSource(key_pem).get(), nullptr, nullptr, no_password.data()),
      EVP_PKEY_free);
  TlsServer server;
  server.context_ = {SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  SSL_CTX* context = server.context_.get();
  if (context == nullptr || !certificate || !key ||
      SSL_CTX_use_certificate(context, certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context, key.get()) != 1 || SSL_CTX_check_private_key(context) != 1) {
    if (certificate && key) return TlsError("The key is not the certificate's, or is too weak");
    ERR_clear_error();
    return InvalidArgument("{}", certificate ? "The key is not in PEM, or has a password."
                                             : "The certificate is not in PEM.");
  }
  while (X509* issuer = PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr)) {
    if (SSL_CTX_add0_chain_cert(context, issuer) != 1) X509_free(issuer);
  }
  ERR_clear_error();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_alpn_select_cb(context, ChooseProtocol, nullptr);
  // HTTP has its own lengths, and many clients close without a farewell.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384");
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_default_read_buffer_len(context, kBlockSize);
  return server;
}

StatusOr<std::unique_ptr<TlsStream>> TlsServer::Handshake(int socket) const {
  std::shared_ptr<SSL> connection(SSL_new(context_.get()), SSL_free);
  if (!connection || SSL_set_fd(connection.get(), socket) != 1 ||
      SSL_accept(connection.get()) != 1) {
    return TlsError("The TLS handshake failed");
  }
  return std::make_unique<TlsStream>(std::move(connection), socket);
}

}  // namespace shunter::http
