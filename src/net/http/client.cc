#include "net/http/client.h"

#include <curl/curl.h>
#include <fcntl.h>
#include "base/process.h"
#include "base/short_path.h"
#include "net/http/system_roots.h"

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
      if (transfer->response.status == 0) transfer->Begin();
      if (transfer->failure.ok()) transfer->failure = transfer->request->download({bytes, count});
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

  void TakeHead() {
    response.status = HttpStatus();
    response.headers = ParseHeaderLines(head);
  }

  void Begin() {
    TakeHead();
    if (request->on_head) failure = request->on_head(response);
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
  curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, kTransferBuffer);
  if (request.upload != nullptr) {
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, kTransferBuffer);
    curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, curl_off_t{request.upload_size});
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, Transfer::OnUpload);
    curl_easy_setopt(easy, CURLOPT_READDATA, &transfer);
  } else if (request.method == "HEAD") {
    curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  } else if (request.method == "POST" || request.method == "PUT") {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(request.body)});
    // libcurl sends a request again when a kept connection dies, which could make a second job.
    if (request.method == "POST") curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, 1L);
  }
}

void ConfigureTls(CURL* easy, const Network& network) {
  const auto set_pem = [&](CURLoption option, const std::string& pem) {
    curl_blob blob{
        .data = const_cast<char*>(pem.data()), .len = pem.size(), .flags = CURL_BLOB_NOCOPY};
    if (!pem.empty()) curl_easy_setopt(easy, option, &blob);
  };
  // libcurl's own default is a path on the machine that it was built for.
  const std::string roots = network.trust_file.empty() ? SystemRootsFile() : network.trust_file;
  if (!roots.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, roots.c_str());
  if (!network.trust_pem.empty()) curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  set_pem(CURLOPT_CAINFO_BLOB, network.trust_pem);
  set_pem(CURLOPT_SSLCERT_BLOB, network.certificate_pem);
  set_pem(CURLOPT_SSLKEY_BLOB, network.key_pem);
  if (!network.pinned_key.empty())
    curl_easy_setopt(easy, CURLOPT_PINNEDPUBLICKEY, network.pinned_key.c_str());
  if (!network.pinned_key.empty() || network.trusts_anyone) {
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

void Configure(CURL* easy, const Network& network) {
  constexpr long kConnectSeconds = 20;
  constexpr long kSilentSeconds = 120;
  curl_easy_setopt(easy, CURLOPT_PROXY, network.proxy.c_str());
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  ConfigureTls(easy, network);
  curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
}

Status NetworkError(CURLcode result, std::string_view url, const Network& network) {
  const std::string_view host = Cut(Cut(url, "://").second, "/").first;
  if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE) {
    return FailedPrecondition(
        "The certificate of {} is not trusted: {}.{}", host, curl_easy_strerror(result),
        network.trust_pem.empty() ? " SSL_CERT_FILE names the roots to trust." : "");
  }
  if (result == CURLE_SSL_PINNEDPUBKEYNOTMATCH)
    return FailedPrecondition("The certificate of {} does not have the fingerprint given.", host);
  if (result == CURLE_SSL_CERTPROBLEM)
    return FailedPrecondition("The client certificate for {} or its key cannot be used.", host);
  return Unavailable("No answer from {}{}: {}.", host,
                     network.proxy.empty() ? "" : " through the proxy", curl_easy_strerror(result));
}

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (std::string value = GetEnv(name); !value.empty()) return value;
  }
  return "";
}

}  // namespace

Network NetworkOfShell() {
  return {.proxy = FirstVariable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}),
          .trust_file = FirstVariable({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"})};
}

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

Client::Client(Network network)
    : network_(std::move(network)), handles_(std::make_unique<Handles>()) {}

Client::~Client() = default;

StatusOr<ClientResponse> Client::Send(const ClientRequest& request) {
  Transfer transfer{.easy = handles_->easy.get(), .request = &request};
  curl_easy_reset(transfer.easy);
  Configure(transfer);

  Fd folder;
  if (socket_path_.empty()) {
    Configure(transfer.easy, network_);
  } else {
    // A socket's path holds only 107 bytes, so it is named through a descriptor of its folder.
    ASSIGN_OR_RETURN(folder, Open(ParentOf(socket_path_), O_PATH | O_DIRECTORY));
    const std::string socket = Format("{}/{}", PathThrough(folder), BaseName(socket_path_));
    curl_easy_setopt(transfer.easy, CURLOPT_UNIX_SOCKET_PATH, socket.c_str());
  }
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  for (const std::string& header : request.headers)
    curl_slist_append(headers.get(), header.c_str());
  curl_easy_setopt(transfer.easy, CURLOPT_HTTPHEADER, headers.get());

  never_connected_ = false;
  ASSIGN_OR_RETURN(const CURLcode result, handles_->Perform(request.give_up));
  RETURN_IF_ERROR(transfer.failure);
  never_connected_ = result == CURLE_COULDNT_RESOLVE_PROXY ||
                     result == CURLE_COULDNT_RESOLVE_HOST || result == CURLE_COULDNT_CONNECT ||
                     result == CURLE_SSL_CONNECT_ERROR;
  if (result != CURLE_OK) {
    if (socket_path_.empty()) return NetworkError(result, request.url, network_);
    return Unavailable("No answer from the service: {}.", curl_easy_strerror(result));
  }
  transfer.TakeHead();
  return std::move(transfer.response);
}

}  // namespace shunter::http
