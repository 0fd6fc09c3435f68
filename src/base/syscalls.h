#pragma once

#include <sys/syscall.h>
#include <unistd.h>

// System calls for which glibc 2.28 has no function.
namespace shunter {

inline pid_t ThreadId() { return static_cast<pid_t>(syscall(SYS_gettid)); }

// Closes `first` and every later descriptor.
inline void CloseFrom(int first) { syscall(SYS_close_range, first, ~0U, 0); }

}  // namespace shunter
