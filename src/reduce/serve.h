#pragma once

#include <string_view>

namespace shunter::reduce {

inline constexpr const char* kReducersVariable = "SHUNTER_REDUCERS";
inline constexpr const char* kSecretVariable = "SHUNTER_REDUCE_SECRET";
inline constexpr const char* kThreadsVariable = "SHUNTER_REDUCE_THREADS";
inline constexpr const char* kLibraryVariable = "SHUNTER_REDUCE_LIBRARY";

// SHUNTER_REDUCE_THREADS, or `otherwise` if it is not set.
int ThreadsFromEnvironment(int otherwise);

// Runs a reducer until SIGTERM or SIGINT. With 0 threads it takes one for each core. Without a
// secret it listens only on loopback. Throws Error.
void Serve(std::string_view address, int threads);

}  // namespace shunter::reduce
