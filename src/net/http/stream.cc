#include "net/http/stream.h"

#include <sys/sendfile.h>
#include <unistd.h>

namespace shunter::http {

Status PlainStream::WriteFile(const FileSlice& slice) {
  const off_t end = slice.offset + slice.length;
  for (off_t offset = slice.offset; offset < end;) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(sendfile(socket_, slice.file.Get(), &offset, end - offset));
    if (sent < 0) return SystemError("Cannot send a file");
    if (sent == 0) return DataLoss("The file became shorter while it was being sent.");
  }
  return OkStatus();
}

}  // namespace shunter::http
