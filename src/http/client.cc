#include "http/client.h"

#include <curl/curl.h>
#include <fcntl.h>

namespace shunter::http {
namespace {

constexpr long kTransferBuffer = 1L << 20U;

// The state of one request, for libcurl's callbacks.
struct Transfer {
  CURL* easy;
  const ClientRequest* request;
  ClientResponse response;
  std::string head;
  Status failure;

  static size_t OnHeader(char* bytes, size_t /*one*/, size_t count, Transfer* transfer) {
    transfer->head.append(bytes, count);
    return count;
  }

  static size_t OnBody(char* bytes, size_t /*one*/, size_t count, Transfer* transfer) {
    if (transfer->request->download && transfer->HttpStatus() < 300) {
      transfer->failure = transfer->request->download({bytes, count});
    } else {
      transfer->response.body.append(bytes, count);
    }
    return transfer->failure.ok() ? count : 0;
  }

  static size_t OnUpload(char* bytes, size_t /*one*/, size_t room, Transfer* transfer) {
    const StatusOr<size_t> count = transfer->request->upload->Read({bytes, room});
    transfer->failure = count.status();
    return count.value_or(CURL_READFUNC_ABORT);
  }

  int HttpStatus() const {
    long status = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    return static_cast<int>(status);
  }
};

void Configure(Transfer& transfer) {
  CURL* easy = transfer.easy;
  const ClientRequest& request = *transfer.request;
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  curl_easy_setopt(easy, CURLOPT_PROXY, "");
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, Transfer::OnHeader);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, Transfer::OnBody);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
  if (request.download) curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, kTransferBuffer);
  if (request.upload != nullptr) {
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, kTransferBuffer);
    curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, curl_off_t{request.upload_size});
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, Transfer::OnUpload);
    curl_easy_setopt(easy, CURLOPT_READDATA, &transfer);
  } else if (request.method == "POST") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request.body)});
    // libcurl sends a request again when a kept connection dies, which could make a second job.
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
  }
}

}  // namespace

struct Client::Handles {
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(),
                                                              curl_multi_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};

  // curl_easy_perform() would do, but it sleeps through signals.
  StatusOr<CURLcode> Perform(const std::function<bool()>& give_up) const {
    curl_multi_add_handle(multi.get(), easy.get());
    StatusOr<CURLcode> result = absl::CancelledError("Interrupted.");
    while (!give_up || !give_up()) {
      int count = 0;
      curl_multi_perform(multi.get(), &count);
      if (const CURLMsg* done = curl_multi_info_read(multi.get(), &count)) {
        result = done->data.result;
        break;
      }
      curl_multi_wait(multi.get(), nullptr, 0, 1000, nullptr);
    }
    curl_multi_remove_handle(multi.get(), easy.get());
    return result;
  }
};

Client::Client(std::string socket_path)
    : socket_path_(std::move(socket_path)), handles_(std::make_unique<Handles>()) {
  curl_multi_setopt(handles_->multi.get(), CURLMOPT_MAXCONNECTS, 1L);
}

Client::~Client() = default;

StatusOr<ClientResponse> Client::Send(const ClientRequest& request) {
  Transfer transfer{.easy = handles_->easy.get(), .request = &request};
  curl_easy_reset(transfer.easy);
  Configure(transfer);

  // A socket's path holds only 107 bytes, so it is named through a descriptor of its folder.
  ASSIGN_OR_RETURN(const Fd folder, Open(ParentOf(socket_path_), O_PATH | O_DIRECTORY));
  const std::string socket = Format("/proc/self/fd/{}/{}", folder.Get(), BaseName(socket_path_));
  curl_easy_setopt(transfer.easy, CURLOPT_UNIX_SOCKET_PATH, socket.c_str());

  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const std::string& header : request.headers)
    curl_slist_append(headers.get(), header.c_str());
  curl_easy_setopt(transfer.easy, CURLOPT_HTTPHEADER, headers.get());

  ASSIGN_OR_RETURN(const CURLcode result, handles_->Perform(request.give_up));
  RETURN_IF_ERROR(transfer.failure);
  if (result != CURLE_OK) {
    return Unavailable("No answer from the service: {}.", curl_easy_strerror(result));
  }
  transfer.response.status = transfer.HttpStatus();
  transfer.response.headers = ParseHeaderLines(transfer.head);
  return std::move(transfer.response);
}

}  // namespace shunter::http
