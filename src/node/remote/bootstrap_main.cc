// shunter-bootstrap: all that a pod with no volume is given. A ConfigMap holds at most 1 MiB, so it
// uses only libc and SHA-256.
//
//   fetch ADDRESS PORT PATH SHA256 FILE ARGUMENT...   fetches the agent's program, and runs it
//   mount SOCKET                                      mounts /gcs for the container that asks

#include <arpa/inet.h>
#include <fcntl.h>
#include <nettle/sha2.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <span>
#include <string_view>

#include "net/parcel.h"

namespace shunter::remote {
namespace {

constexpr int kSecondsToFetch = 60;
constexpr int kMillisecondsToBeAsked = 600'000;

int Fail(int output, const char* what) {
  dprintf(output, "shunter: %s: %s.\n", what, std::strerror(errno));
  return 1;
}

// Copies the body of the answer, and says whether it has this hash. That is what makes plain HTTP
// safe here.
bool CopyBody(int socket, int file, std::string_view sha256) {
  constexpr uint32_t kBlankLine = 0x0D0A0D0A;
  uint32_t last_four = 0;
  for (uint8_t byte = 0; last_four != kBlankLine; last_four = (last_four << 8U) | byte) {
    if (read(socket, &byte, 1) != 1) return false;
  }
  sha256_ctx hash{};
  sha256_init(&hash);
  std::array<uint8_t, 65536> buffer{};
  for (ssize_t count = 0; (count = read(socket, buffer.data(), buffer.size())) > 0;) {
    sha256_update(&hash, count, buffer.data());
    if (write(file, buffer.data(), count) != count) return false;
  }
  std::array<uint8_t, SHA256_DIGEST_SIZE> digest{};
  sha256_digest(&hash, digest.size(), digest.data());
  std::array<char, (2 * SHA256_DIGEST_SIZE) + 1> hex{};
  for (size_t i = 0; i < digest.size(); ++i) std::snprintf(&hex[2 * i], 3, "%02x", digest[i]);
  errno = EBADMSG;
  return sha256 == hex.data();
}

bool TryToFetch(std::span<char*> words) {
  sockaddr_in address{.sin_family = AF_INET,
                      .sin_port = htons(static_cast<uint16_t>(std::strtol(words[1], nullptr, 10)))};
  inet_pton(AF_INET, words[0], &address.sin_addr);
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval stall{.tv_sec = 15};
  setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &stall, sizeof stall);
  setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &stall, sizeof stall);
  const int file = open(words[4], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0755);
  const bool fetched =
      file >= 0 &&
      connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
      dprintf(connection, "GET %s%s HTTP/1.1\r\nHost: shunter\r\nConnection: close\r\n\r\n",
              words[2], words[3]) > 0 &&
      CopyBody(connection, file, words[3]);
  const int reason = errno;
  close(connection);
  close(file);
  errno = reason;
  return fetched;
}

int FetchAndRun(std::span<char*> words) {
  const time_t deadline = time(nullptr) + kSecondsToFetch;
  while (!TryToFetch(words)) {
    if (time(nullptr) > deadline) {
      dprintf(STDERR_FILENO,
              "shunter: Cannot fetch the agent from the service at %s:%s: %s. If that address is "
              "wrong, set `advertise` in the configuration.\n",
              words[0], words[1], std::strerror(errno));
      // The service may only be away, so this must look like a loss and not like a refusal.
      return 128 + SIGKILL;
    }
    sleep(1);
  }
  execv(words[4], &words[4]);
  return Fail(STDERR_FILENO, "Cannot run the agent");
}

// It answers once, before any of the job's code runs, and so that code needs no privilege.
int MountForNeighbour(const char* path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  pollfd listener{.fd = socket(AF_UNIX, SOCK_STREAM, 0), .events = POLLIN};
  umask(0);
  if (bind(listener.fd, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.fd, 1) != 0 || poll(&listener, 1, kMillisecondsToBeAsked) != 1)
    return Fail(STDERR_FILENO, "Nobody asked for a mount");
  const int client = accept(listener.fd, nullptr, nullptr);
  close(listener.fd);
  const int space = Parcel().Receive(client);
  const int device = open("/dev/fuse", O_RDWR);
  std::array<char, 128> options{};
  std::snprintf(options.data(), options.size(),
                "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", device);
  if (device < 0 || setns(space, CLONE_NEWNS) != 0 ||
      mount("gcsfuse", "/gcs", "fuse.gcsfuse", MS_NOSUID | MS_NODEV, options.data()) != 0) {
    // The first byte stands where the descriptor would be. The pod's replica reports the rest.
    dprintf(client, " %s.", std::strerror(errno));
    return 0;
  }
  return Parcel().Send(client, device) ? 0 : Fail(STDERR_FILENO, "Cannot answer");
}

}  // namespace
}  // namespace shunter::remote

int main(int argc, char** argv) {
  // As a container's first process it would otherwise ignore the signal, and hold its pod up.
  std::signal(SIGTERM, [](int signal) { _exit(128 + signal); });
  const std::span words(argv, argc);
  const std::string_view mode = argc > 1 ? words[1] : "";
  if (mode == "fetch" && argc > 6) return shunter::remote::FetchAndRun(words.subspan(2));
  if (mode == "mount" && argc == 3) return shunter::remote::MountForNeighbour(words[2]);
  dprintf(STDERR_FILENO, "shunter: This program is started by shunter itself.\n");
  return 2;
}
