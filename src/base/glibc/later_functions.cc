// What glibc gained after 2.28, and a later one's headers or libstdc++'s archive call by
// themselves. Only the all-reduce library has these, and does not export them. See
// cmake/GlibcFloor.cmake.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <sys/random.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace {

// glibc's `struct stat` is the kernel's on 64-bit machines.
int StatAt(int folder, const char* path, void* status, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, status, flags));
}

// The time of day at which `clock` will read `deadline`.
timespec OnWallClock(clockid_t clock, const timespec& deadline) {
  constexpr long kSecond = std::nano::den;
  timespec now{};
  timespec wall{};
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const long nanos = kSecond + wall.tv_nsec + deadline.tv_nsec - now.tv_nsec;
  return {.tv_sec = wall.tv_sec + (deadline.tv_sec - now.tv_sec) - 1 + (nanos / kSecond),
          .tv_nsec = nanos % kSecond};
}

// The machine's own function, if its glibc has one. That is not misled when the time of day is set.
template <typename Function>
Function* Native(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

struct UnwindSearch {
  uintptr_t address;
  dl_find_object* result;
};

int FindUnwindTable(dl_phdr_info* object, size_t /*size*/, void* argument) {
  const auto& search = *static_cast<UnwindSearch*>(argument);
  bool holds_address = false;
  uintptr_t table = 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) table = start;
    if (segment.p_type == PT_LOAD && search.address - start < segment.p_memsz) holds_address = true;
  }
  if (!holds_address) return 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  *search.result = {.dlfo_eh_frame = reinterpret_cast<void*>(table)};
  return 1;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name):
// the names are glibc's.
extern "C" {

// Zero makes reference counts atomic, which is always safe.
char __libc_single_threaded = 0;

int stat(const char* path, struct stat* status) noexcept {
  return StatAt(AT_FDCWD, path, status, 0);
}

int lstat(const char* path, struct stat* status) noexcept {
  return StatAt(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstatat(int folder, const char* path, struct stat* status, int flags) noexcept {
  return StatAt(folder, path, status, flags);
}

int fstat(int fd, struct stat* status) noexcept {
  return static_cast<int>(syscall(SYS_fstat, fd, status));
}

int fstat64(int fd, struct stat64* status) noexcept {
  return static_cast<int>(syscall(SYS_fstat, fd, status));
}

uint32_t arc4random() noexcept {
  uint32_t number = 0;
  if (getrandom(&number, sizeof number, 0) != sizeof number) std::abort();
  return number;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
  static auto* const native = Native<decltype(pthread_cond_clockwait)>("pthread_cond_clockwait");
  if (native != nullptr) return native(condition, mutex, clock, deadline);
  const timespec wall = OnWallClock(clock, *deadline);
  return pthread_cond_timedwait(condition, mutex, &wall);
}

int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                            const timespec* deadline) noexcept {
  static auto* const native = Native<decltype(pthread_mutex_clocklock)>("pthread_mutex_clocklock");
  if (native != nullptr) return native(mutex, clock, deadline);
  const timespec wall = OnWallClock(clock, *deadline);
  return pthread_mutex_timedlock(mutex, &wall);
}

// libgcc calls this for each frame that an exception leaves, and reads only the unwind table.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  UnwindSearch search{.address = reinterpret_cast<uintptr_t>(address), .result = result};
  return dl_iterate_phdr(FindUnwindTable, &search) == 1 ? 0 : -1;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
