#pragma once

#include <openssl/pem.h>

#include <functional>
#include <memory>
#include <string>

// OpenSSL reads and writes keys and certificates through streams. These do so with strings.
namespace shunter::auth {

inline std::string Pem(const std::function<void(BIO*)>& write) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get());
  std::string pem(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

// Null if `pem` holds no such thing.
template <typename T>
std::shared_ptr<T> ReadPem(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*),
                           void (*release)(T*)) {
  const std::shared_ptr<BIO> source(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  // Without a password, OpenSSL would ask for one on the terminal.
  std::string no_password;
  return {read(source.get(), nullptr, nullptr, no_password.data()), release};
}

}  // namespace shunter::auth
