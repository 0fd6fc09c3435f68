// libshunter-takeover.so. Kubernetes either runs an image's entry point or replaces it, and never
// tells what it is. So it is left to run it, with this library in LD_AUDIT: before any code of the
// program, the library starts the agent in its place and with its arguments.
//
// It uses only execve(), so that it loads into any image that has glibc.

#include <unistd.h>

namespace {

// What follows `prefix`, or null.
const char* After(const char* prefix, const char* text) {
  for (; *prefix != '\0'; ++prefix, ++text) {
    if (*prefix != *text) return nullptr;
  }
  return text;
}

// glibc passes a constructor the arguments of main().
__attribute__((constructor)) void TakeOver(int /*count*/, char** words, char** variables) {
  for (char** variable = variables; *variable != nullptr; ++variable) {
    if (const char* agent = After("SHUNTER_TAKEOVER_PROGRAM=", *variable))
      execve(agent, words, variables);
  }
}

}  // namespace
