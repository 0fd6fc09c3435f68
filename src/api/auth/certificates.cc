#include "api/auth/certificates.h"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "api/auth/pem.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"

namespace shunter::auth {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Certificates, authority_pem, server_pem,
                                                server_key_pem, bucket_pem, bucket_key_pem)

namespace {

constexpr int kDaysValid = 20 * 365;

struct Identity {
  std::shared_ptr<EVP_PKEY> key;
  std::shared_ptr<X509> certificate;
};

using Extensions = std::initializer_list<std::pair<int, const char*>>;

// `issuer` is null for one that signs itself.
StatusOr<Identity> Issue(const std::string& name, const Identity* issuer, Extensions extensions) {
  Identity made{.key = {EVP_EC_gen("P-256"), EVP_PKEY_free},
                .certificate = {X509_new(), X509_free}};
  if (!made.key || !made.certificate) return Internal("Cannot make a key.");
  if (issuer == nullptr) issuer = &made;
  X509* certificate = made.certificate.get();

  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), RandomNumber());
  X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(certificate), kDaysValid, 0, nullptr);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate.get()));
  X509_set_pubkey(certificate, made.key.get());

  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer->certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::shared_ptr<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value), X509_EXTENSION_free);
    if (!extension || X509_add_ext(certificate, extension.get(), -1) != 1) {
      return Internal("Cannot add {} to a certificate.", value);
    }
  }
  if (X509_sign(certificate, issuer->key.get(), EVP_sha256()) == 0) {
    return Internal("Cannot sign a certificate.");
  }
  return made;
}

KeyedCertificate AsPem(const Identity& identity) {
  return {.pem = Pem([&](BIO* out) { PEM_write_bio_X509(out, identity.certificate.get()); }),
          .key_pem = Pem([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, identity.key.get(), nullptr, nullptr, 0, nullptr,
                                     nullptr);
          })};
}

StatusOr<Certificates> MakeCertificates() {
  // The random part keeps the authorities of two services apart in one bundle.
  ASSIGN_OR_RETURN(const Identity authority,
                   Issue("shunter local authority " + RandomHex(4), nullptr,
                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                          {NID_key_usage, "critical,keyCertSign"},
                          {NID_subject_key_identifier, "hash"},
                          {NID_name_constraints, "critical,permitted;DNS:googleapis.com"}}));
  ASSIGN_OR_RETURN(
      const Identity server,
      Issue("shunter", &authority,
            {{NID_basic_constraints, "critical,CA:FALSE"},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth"},
             {NID_authority_key_identifier, "keyid"},
             {NID_subject_alt_name, "DNS:*.googleapis.com,DNS:*.storage.googleapis.com"}}));
  const KeyedCertificate own = AsPem(server);
  return Certificates{
      .authority_pem = AsPem(authority).pem, .server_pem = own.pem, .server_key_pem = own.key_pem};
}

bool CoversBucketHosts(const Certificates& certificates) {
  if (!certificates.bucket_pem.empty()) return true;
  const auto server = ReadPem(certificates.server_pem, PEM_read_bio_X509, X509_free);
  return server &&
         X509_check_host(server.get(), "bucket.storage.googleapis.com", 0, 0, nullptr) == 1;
}

Status Store(const std::string& path, const Certificates& certificates) {
  return ReplaceFile(path, DumpJson(certificates), Durability::kSurvivesPowerLoss);
}

}  // namespace

StatusOr<Certificates> LoadCertificates(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  StatusOr<Certificates> certificates = ParseJsonAs<Certificates>(text);
  if (certificates.ok() && !certificates->authority_pem.empty()) return certificates;
  return DataLoss("{} is damaged. Remove it, then run `shunter stop` and `shunter env`.", path);
}

StatusOr<Certificates> EnsureCertificates(const std::string& path) {
  if (!Exists(path)) {
    ASSIGN_OR_RETURN(const Certificates made, MakeCertificates());
    RETURN_IF_ERROR(Store(path, made));
  }
  ASSIGN_OR_RETURN(Certificates stored, LoadCertificates(path));
  if (CoversBucketHosts(stored)) return stored;
  ASSIGN_OR_RETURN(const Certificates added, MakeCertificates());
  stored.authority_pem += added.authority_pem;
  stored.bucket_pem = added.server_pem;
  stored.bucket_key_pem = added.server_key_pem;
  // The service must start on a full disk too, and its next start tries again.
  LogIfError(Store(path, stored));
  return LoadCertificates(path);
}

Status StoreAuthority(const std::string& path, const std::string& authority_pem) {
  return Store(path, {.authority_pem = authority_pem});
}

StatusOr<KeyedCertificate> MakeClusterAuthority() {
  ASSIGN_OR_RETURN(const Identity authority,
                   Issue("shunter cluster " + RandomHex(4), nullptr,
                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                          {NID_key_usage, "critical,keyCertSign"},
                          {NID_subject_key_identifier, "hash"}}));
  return AsPem(authority);
}

StatusOr<KeyedCertificate> IssueForAddress(const KeyedCertificate& authority,
                                           const std::string& address) {
  const Identity issuer{.key = ReadPem(authority.key_pem, PEM_read_bio_PrivateKey, EVP_PKEY_free),
                        .certificate = ReadPem(authority.pem, PEM_read_bio_X509, X509_free)};
  if (!issuer.key || !issuer.certificate) return DataLoss("The cluster's authority is damaged.");
  const std::string names = Format("IP:{},IP:127.0.0.1,DNS:localhost", address);
  ASSIGN_OR_RETURN(const Identity machine, Issue("shunter machine", &issuer,
                                                 {{NID_basic_constraints, "critical,CA:FALSE"},
                                                  {NID_key_usage, "critical,digitalSignature"},
                                                  {NID_ext_key_usage, "serverAuth,clientAuth"},
                                                  {NID_authority_key_identifier, "keyid"},
                                                  {NID_subject_alt_name, names.c_str()}}));
  return AsPem(machine);
}

std::string FingerprintOf(const std::string& certificate_pem) {
  const auto certificate = ReadPem(certificate_pem, PEM_read_bio_X509, X509_free);
  if (!certificate) return "";
  const std::string key =
      Pem([&](BIO* out) { i2d_PUBKEY_bio(out, X509_get0_pubkey(certificate.get())); });
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  EVP_Digest(key.data(), key.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             EVP_sha256(), nullptr);
  return "sha256//" + Base64Encode(digest);
}

}  // namespace shunter::auth
