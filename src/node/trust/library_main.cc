// libshunter-trust.so, which trust_library.h describes.
//
// It is preloaded into every program of any image, so it is linked against no C library and calls
// only functions that musl and every glibc have.

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <spawn.h>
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

// What the loader knows. It is asked at the start, since that is not safe after fork() or vfork().
struct Loaded {
  const char* own_path;
  decltype(&::execve) execve;
  decltype(&::execvpe) execvpe;
  decltype(&::posix_spawn) posix_spawn;
  decltype(&::posix_spawnp) posix_spawnp;
};

// Another library's constructor may come before this one's, so every user calls it.
const Loaded& Load() {
  static constinit Loaded loaded{};
  if (loaded.own_path != nullptr) return loaded;
  Dl_info library{};
  loaded = {
      .own_path = dladdr(kSystemBundles[0], &library) == 0 ? "" : library.dli_fname,
      .execve = reinterpret_cast<decltype(&execve)>(dlsym(RTLD_NEXT, "execve")),
      .execvpe = reinterpret_cast<decltype(&execvpe)>(dlsym(RTLD_NEXT, "execvpe")),
      .posix_spawn = reinterpret_cast<decltype(&posix_spawn)>(dlsym(RTLD_NEXT, "posix_spawn")),
      .posix_spawnp = reinterpret_cast<decltype(&posix_spawnp)>(dlsym(RTLD_NEXT, "posix_spawnp"))};
  return loaded;
}

[[gnu::constructor]] void LoadAtStart() { Load(); }

// An LD_PRELOAD that names other libraries and not this one. An empty one is a wish for none.
bool LeavesUsOut(const char* variable) {
  constexpr std::string_view kName = "LD_PRELOAD=";
  return std::strncmp(variable, kName.data(), kName.size()) == 0 &&
         variable[kName.size()] != '\0' && std::strstr(variable, "libshunter-trust.so") == nullptr;
}

// Calls `start` with `variables`, and this library put back if they leave it out, as
// `LD_PRELOAD=libtcmalloc.so python train.py` does. After vfork() only the stack may be used.
template <typename Start>
int WithThisLibrary(char* const* variables, const Start& start) {
  size_t count = 0;
  const char* replaced = nullptr;
  for (; variables != nullptr && variables[count] != nullptr; ++count) {
    if (LeavesUsOut(variables[count])) replaced = variables[count];
  }
  if (replaced == nullptr) return start(variables);
  char* const joined =
      static_cast<char*>(alloca(std::strlen(replaced) + std::strlen(Load().own_path) + 2));
  stpcpy(stpcpy(stpcpy(joined, replaced), ":"), Load().own_path);
  char** const copy = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  for (size_t i = 0; i <= count; ++i) copy[i] = variables[i] == replaced ? joined : variables[i];
  return start(copy);
}

int OpenAuthority() {
  Path path;
  std::snprintf(path.data(), path.size(), "%s.pem", Load().own_path);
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

int execve(const char* path, char* const* words, char* const* variables) noexcept {
  return WithThisLibrary(variables,
                         [&](char* const* all) { return Load().execve(path, words, all); });
}

int execvpe(const char* name, char* const* words, char* const* variables) noexcept {
  return WithThisLibrary(variables,
                         [&](char* const* all) { return Load().execvpe(name, words, all); });
}

// These two do not call those above by name, which could lead to a library before this one again.
int execv(const char* path, char* const* words) noexcept {
  return WithThisLibrary(environ,
                         [&](char* const* all) { return Load().execve(path, words, all); });
}

int execvp(const char* name, char* const* words) noexcept {
  return WithThisLibrary(environ,
                         [&](char* const* all) { return Load().execvpe(name, words, all); });
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* options, char* const* words, char* const* variables) {
  return WithThisLibrary(variables, [&](char* const* all) {
    return Load().posix_spawn(child, path, actions, options, words, all);
  });
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* options, char* const* words, char* const* variables) {
  return WithThisLibrary(variables, [&](char* const* all) {
    return Load().posix_spawnp(child, name, actions, options, words, all);
  });
}

// A program with AddressSanitizer otherwise refuses to start behind a preloaded library.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
