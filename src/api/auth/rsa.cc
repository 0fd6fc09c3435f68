#include "api/auth/rsa.h"

#include <openssl/pem.h>
#include <openssl/x509.h>

#include <algorithm>
#include <ctime>
#include <memory>

#include "api/auth/pem.h"

namespace shunter::auth {
namespace {

constexpr int kRsaBits = 2048;

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

StatusOr<RsaKey> MakeRsaKey() {
  const std::shared_ptr<EVP_PKEY> key(EVP_RSA_gen(kRsaBits), EVP_PKEY_free);
  if (!key) return Internal("Cannot make a key.");
  return RsaKey{.public_pem = Pem([&](BIO* out) { PEM_write_bio_PUBKEY(out, key.get()); }),
                .private_pem = Pem([&](BIO* out) {
                  PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
                })};
}

StatusOr<RsaKey> RsaKeyOfCertificate(const std::string& pem) {
  const auto certificate = ReadPem(pem, PEM_read_bio_X509, X509_free);
  const EVP_PKEY* key = certificate ? X509_get0_pubkey(certificate.get()) : nullptr;
  std::tm expiry{};
  if (key == nullptr || EVP_PKEY_is_a(key, "RSA") != 1 || EVP_PKEY_get_bits(key) < kRsaBits ||
      ASN1_TIME_to_tm(X509_get0_notAfter(certificate.get()), &expiry) != 1) {
    return InvalidArgument(
        "The key must be an X.509 certificate in PEM, with an RSA key of {} bits or more. `openssl "
        "req -x509 -key PRIVATE.pem -subj /CN=unused -days 3650` makes one.",
        kRsaBits);
  }
  return RsaKey{.public_pem = Pem([&](BIO* out) { PEM_write_bio_PUBKEY(out, key); }),
                .expiry = std::clamp<int64_t>(timegm(&expiry), 0, kNever / kSecond) * kSecond};
}

StatusOr<std::string> SignWithRsa(const std::string& private_pem, std::string_view text) {
  const auto key = ReadPem(private_pem, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  size_t size = EVP_PKEY_get_size(key.get());
  std::string signature(size, '\0');
  if (!key || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     BytesOf(text), text.size()) != 1)
    return Internal("Cannot sign with a stored key.");
  return signature;
}

bool IsRsaSignature(const std::string& public_pem, std::string_view text,
                    std::string_view signature) {
  const auto key = ReadPem(public_pem, PEM_read_bio_PUBKEY, EVP_PKEY_free);
  const std::shared_ptr<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return key &&
         EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
         EVP_DigestVerify(context.get(), BytesOf(signature), signature.size(), BytesOf(text),
                          text.size()) == 1;
}

}  // namespace shunter::auth
