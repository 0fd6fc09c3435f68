#pragma once

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace shunter {

// One byte over a Unix socket, with room for a file descriptor. It needs nothing but libc.
class Parcel {
 public:
  Parcel() = default;
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;
  ~Parcel() = default;

  bool Send(int socket, int file) {
    cmsghdr* header = CMSG_FIRSTHDR(&message_);
    *header = {
        .cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(header), &file, sizeof file);
    return sendmsg(socket, &message_, MSG_NOSIGNAL) == 1;
  }

  // The caller owns the descriptor. -1 if none came.
  int Receive(int socket) {
    int file = -1;
    if (recvmsg(socket, &message_, MSG_CMSG_CLOEXEC) == 1 && message_.msg_controllen > 0)
      std::memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&message_)), sizeof file);
    return file;
  }

 private:
  char byte_ = 0;
  iovec data_{.iov_base = &byte_, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr message_{.msg_iov = &data_,
                  .msg_iovlen = 1,
                  .msg_control = control_.data(),
                  .msg_controllen = control_.size()};
};

}  // namespace shunter
