// libshunter-trust.so, which trust_library.h describes.
//
// It is preloaded into every program of any image, so it is linked against no C library and calls
// only functions that musl and every glibc have.

#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

using Path = std::array<char, PATH_MAX>;

constexpr std::array kSystemBundles = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Alpine
    "/usr/lib/ssl/cert.pem",                              // Debian's OpenSSL
    "/etc/pki/tls/certs/ca-bundle.crt",                   // RHEL
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // RHEL
    "/etc/pki/tls/cert.pem",                              // RHEL's OpenSSL
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",                                  // Alpine's OpenSSL
};

bool IsSystemBundle(const char* path) {
  const std::string_view name = path;
  if (!name.ends_with(".crt") && !name.ends_with(".pem")) return false;
  if (std::ranges::count(kSystemBundles, name) > 0) return true;
  Path real;
  Path known;
  return realpath(path, real.data()) != nullptr &&
         std::ranges::any_of(kSystemBundles, [&](const char* bundle) {
           return realpath(bundle, known.data()) != nullptr &&
                  std::strcmp(real.data(), known.data()) == 0;
         });
}

// A program that was built on one distribution asks for that one's path on all the others.
int OpenRoots(const char* path) {
  int roots = open(path, O_RDONLY | O_CLOEXEC);
  for (const char* other : kSystemBundles) {
    if (roots < 0) roots = open(other, O_RDONLY | O_CLOEXEC);
  }
  return roots;
}

int OpenAuthority() {
  Dl_info library;
  if (dladdr(kSystemBundles[0], &library) == 0) return -1;
  Path path;
  std::snprintf(path.data(), path.size(), "%s.pem", library.dli_fname);
  return open(path.data(), O_RDONLY | O_CLOEXEC);
}

// Appends `source` and a newline, and closes it.
bool Append(int source, int target) {
  if (source < 0) return false;
  ssize_t sent = 1;
  while (sent > 0) sent = sendfile(target, source, nullptr, INT_MAX / 2);
  close(source);
  return sent == 0 && write(target, "\n", 1) == 1;
}

// The roots as they are now and then the authority, in a file that only this process has.
FILE* OpenWithAuthority(const char* path) {
  const int copy = static_cast<int>(syscall(SYS_memfd_create, "roots", MFD_CLOEXEC));
  if (copy < 0) return nullptr;
  // A small image may have no roots at all.
  const int roots = OpenRoots(path);
  const bool whole = (roots < 0 || Append(roots, copy)) && Append(OpenAuthority(), copy) &&
                     fchmod(copy, 0644) == 0 && lseek(copy, 0, SEEK_SET) == 0;
  FILE* const file = whole ? fdopen(copy, "r") : nullptr;
  if (file == nullptr) close(copy);
  return file;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): these are others'
// names. NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

// TLS libraries read roots with fopen(). cp, tar and package managers use open(), and so go on
// seeing the real file.
FILE* fopen(const char* path, const char* mode) {
  if (path != nullptr && mode[0] == 'r' && std::strchr(mode, '+') == nullptr &&
      IsSystemBundle(path)) {
    if (FILE* const file = OpenWithAuthority(path)) return file;
  }
  static std::atomic<void*> next = nullptr;
  if (next == nullptr) next = dlsym(RTLD_NEXT, "fopen");
  return reinterpret_cast<decltype(&fopen)>(next.load())(path, mode);
}

[[gnu::alias("fopen")]] FILE* fopen64(const char* path, const char* mode);

// Google's logging client asks this host where it runs, whatever the environment says. In a replica
// the name leads to the relay, port and all, and elsewhere to nothing.
int getaddrinfo(const char* host, const char* port, const addrinfo* hints, addrinfo** found) {
  if (host != nullptr && std::strcmp(host, "metadata.google.internal.") == 0) {
    const char* const relay = std::getenv("SHUNTER_METADATA_ADDRESS");
    const char* const colon = relay == nullptr ? nullptr : std::strchr(relay, ':');
    if (colon == nullptr) return EAI_NONAME;
    host = "127.0.0.1";
    port = colon + 1;
  }
  static std::atomic<void*> next = nullptr;
  if (next == nullptr) next = dlsym(RTLD_NEXT, "getaddrinfo");
  return reinterpret_cast<decltype(&getaddrinfo)>(next.load())(host, port, hints, found);
}

// A program with AddressSanitizer otherwise refuses to start behind a preloaded library.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
