#include "api/rpc/grpc_gateway.h"

#include <fcntl.h>
#include <grpcpp/alarm.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <thread>
#include <vector>

#include "api/rpc/decompress.h"
#include "api/rpc/wire_forms.h"
#include "base/recent_cache.h"
#include "google/longrunning/operations.pb.h"

namespace shunter::rpc {
namespace {

// Handlers block, on the disk at most.
constexpr int kHandlerThreads = 8;
// Clients queue those beyond it.
constexpr int kMaxCallsOfAConnection = 100;
// gRPC takes in a whole message before it checks the size. Past this it drops calls instead.
constexpr size_t kMaxBufferedBytes = size_t{96} << 20U;
// A status travels in headers, and clients drop those past 8 KiB.
constexpr size_t kLongestErrorMessage = 2000;
constexpr size_t kLargestErrorDetails = 3000;

// One call. It is its own tag in the completion queue, and goes through its steps in order.
struct Call {
  enum class Step : uint8_t { kAccepting, kReading, kFeeding, kFinishing };

  Step step = Step::kAccepting;
  // It counts among the calls that a stop waits for.
  bool counted = false;
  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter stream{&context};
  Caller caller;
  grpc::ByteBuffer request;
  // Only a streaming call has these.
  MethodTable::Feed feed;
  std::unique_ptr<grpc::Alarm> pause;
};

// Such a call gets a thread of its own, or a few slow predictions would hold up all other methods.
bool WaitsForUsersCode(std::string_view method) { return Contains(method, ".PredictionService/"); }

grpc::Status ToGrpc(const Status& status) {
  google::rpc::Status proto = ToProto(status);
  if (proto.message().size() > kLongestErrorMessage) {
    proto.set_message(ToUtf8(proto.message().substr(0, kLongestErrorMessage)) + "...");
  }
  const bool detailed = proto.details_size() > 0 && proto.ByteSizeLong() <= kLargestErrorDetails;
  return {static_cast<grpc::StatusCode>(proto.code()), proto.message(),
          detailed ? proto.SerializeAsString() : ""};
}

// gRPC notes there what the call's grpc-encoding header and the message's flag say. Its C++ class
// has no accessor for that, but is defined to be just a pointer to the C structure.
bool IsCompressed(const grpc::ByteBuffer& sent) {
  static_assert(sizeof sent == sizeof(void*));
  const auto* buffer = *reinterpret_cast<const grpc_byte_buffer* const*>(&sent);
  return buffer != nullptr && buffer->data.raw.compression != GRPC_COMPRESS_NONE;
}

Status Parse(const grpc::ByteBuffer& sent, google::protobuf::Message& request) {
  grpc::Slice slice;
  const bool whole = sent.DumpToSingleSlice(&slice).ok();
  std::string_view bytes(reinterpret_cast<const char*>(slice.begin()), slice.size());
  std::string plain;
  if (IsCompressed(sent)) {
    ASSIGN_OR_RETURN(plain, Decompress(bytes, GRPC_DEFAULT_MAX_RECV_MESSAGE_LENGTH));
    bytes = plain;
  }
  if (whole && request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return AdmitRequest(request);
  return InvalidArgument("The request is not a valid {}.", request.GetTypeName());
}

}  // namespace

class GrpcGateway::Server {
 public:
  Server(const MethodTable* methods, Authenticator authenticate, Calls* calls)
      : methods_(methods), authenticate_(std::move(authenticate)), calls_(calls) {
    grpc::ServerBuilder builder;
    builder.RegisterAsyncGenericService(&service_);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsOfAConnection);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(kMaxBufferedBytes));
    queue_ = builder.AddCompletionQueue();
    server_ = builder.BuildAndStart();
    for (int i = 0; i < kHandlerThreads; ++i) {
      AcceptCall();
      threads_.emplace_back([this] { Work(); });
    }
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  ~Server() {
    server_->Shutdown();
    queue_->Shutdown();
    for (std::thread& thread : threads_) thread.join();
  }

  void Adopt(Fd connection) {
    fcntl(connection.Get(), F_SETFL, O_NONBLOCK);
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
  }

 private:
  void AcceptCall() {
    Call* call = std::make_unique<Call>().release();
    service_.RequestCall(&call->context, &call->stream, queue_.get(), queue_.get(), call);
  }

  void Work() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_->Next(&tag, &ok)) Advance(std::unique_ptr<Call>(static_cast<Call*>(tag)), ok);
  }

  void Advance(std::unique_ptr<Call> owned, bool ok) {
    if (owned->step == Call::Step::kFinishing) {
      if (!owned->counted) return;
      calls_->last_end = NowNanos();
      --calls_->under_way;
      return;
    }
    if (owned->step == Call::Step::kAccepting) {
      if (!ok) return;
      AcceptCall();
      Call* call = owned.release();
      // Before the request is read, so that a stranger's takes no memory.
      StatusOr<Caller> caller = Admit(*call);
      call->step = caller.ok() ? Call::Step::kReading : Call::Step::kFinishing;
      if (!caller.ok()) return call->stream.Finish(ToGrpc(caller.status()), call);
      call->caller = *std::move(caller);
      return call->stream.Read(&call->request, call);
    }
    if (owned->step == Call::Step::kFeeding) return Feed(owned.release(), ok);
    Call* call = owned.release();
    if (!ok || !WaitsForUsersCode(call->context.method())) return Respond(call, ok);
    const Status started = CatchExceptions([&] {
      std::thread([this, call] { Respond(call, /*ok=*/true); }).detach();
      return OkStatus();
    });
    if (!started.ok()) Respond(call, ok);
  }

  void Respond(Call* call, bool ok) {
    const StatusOr<std::string> answer = ok ? Answer(*call) : InvalidArgument("No request came.");
    if (call->feed) return Feed(call, ok);
    call->step = Call::Step::kFinishing;
    if (!answer.ok()) return call->stream.Finish(ToGrpc(answer.status()), call);
    const grpc::Slice bytes(*answer);
    call->stream.WriteAndFinish(grpc::ByteBuffer(&bytes, 1), {}, grpc::Status::OK, call);
  }

  // Sends the feed's next message, or pauses without holding a thread. `ok` is false once the
  // client has left.
  void Feed(Call* call, bool ok) {
    const StatusOr<MethodTable::MessagePointer> message =
        ok ? NextMessage(*call) : Unavailable("The client has left.");
    call->step = message.ok() ? Call::Step::kFeeding : Call::Step::kFinishing;
    if (!message.ok()) return call->stream.Finish(ToGrpc(message.status()), call);
    if (*message) {
      PrepareResponse(**message, VersionOf(call->context.method()));
      const grpc::Slice bytes((*message)->SerializeAsString());
      return call->stream.Write(grpc::ByteBuffer(&bytes, 1), call);
    }
    call->pause = std::make_unique<grpc::Alarm>();
    call->pause->Set(queue_.get(), gpr_time_from_nanos(MethodTable::kFeedPause, GPR_TIMESPAN),
                     call);
  }

  StatusOr<MethodTable::MessagePointer> NextMessage(const Call& call) const {
    if (calls_->refused) return Unavailable("The service is stopping. Try again.");
    MethodTable::MessagePointer message;
    RETURN_IF_ERROR(CatchExceptions([&]() -> Status {
      ASSIGN_OR_RETURN(message, call.feed());
      // The token may have been revoked since the call began.
      return message ? CallerOf(call).status() : OkStatus();
    }));
    return message;
  }

  StatusOr<Caller> Admit(Call& call) const {
    ASSIGN_OR_RETURN(Caller caller, CallerOf(call));
    // It is counted first, so that a stop either waits for it or has it refused.
    ++calls_->under_way;
    call.counted = !calls_->refused;
    if (call.counted) return caller;
    --calls_->under_way;
    return Unavailable("The service is stopping. Try again.");
  }

  StatusOr<Caller> CallerOf(const Call& call) const {
    const auto& metadata = call.context.client_metadata();
    const auto header = metadata.find("authorization");
    if (header == metadata.end()) return authenticate_("");
    return authenticate_({header->second.data(), header->second.size()});
  }

  // For a streaming method, it sets the call's feed instead.
  StatusOr<std::string> Answer(Call& call) const {
    ASSIGN_OR_RETURN(const MethodTable::Method* method,
                     methods_->Find(call.context.method().substr(1)));

    const MethodTable::MessagePointer request(method->request_prototype->New());
    RETURN_IF_ERROR(Parse(call.request, *request));
    try {
      if (method->open_feed) {
        ASSIGN_OR_RETURN(call.feed, method->open_feed(call.caller, *request));
        return "";
      }
      ASSIGN_OR_RETURN(const MethodTable::MessagePointer response,
                       method->call(call.caller, *request));
      PrepareResponse(*response, VersionFor(call.context.method(), *response));
      return response->SerializeAsString();
    } catch (const std::exception& error) {
      return Internal("{} failed: {}", call.context.method(), error.what());
    }
  }

  // GetOperation names no version, so an operation under way keeps that of the call that began it.
  resource::ApiVersion VersionFor(const std::string& method,
                                  const google::protobuf::Message& response) const {
    const resource::ApiVersion version = VersionOf(method);
    if (response.GetDescriptor() != google::longrunning::Operation::descriptor()) return version;
    const auto& operation = static_cast<const google::longrunning::Operation&>(response);
    if (version == resource::ApiVersion::kV1Beta1 && !operation.done())
      operation_versions_.Put(operation.name(), version);
    return operation_versions_.Find(operation.name()).value_or(version);
  }

  const MethodTable* methods_;
  Authenticator authenticate_;
  Calls* calls_;
  mutable RecentCache<resource::ApiVersion> operation_versions_{256};
  grpc::AsyncGenericService service_;
  std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::unique_ptr<grpc::Server> server_;
  std::vector<std::thread> threads_;
};

GrpcGateway::GrpcGateway(const MethodTable* methods, Authenticator authenticate)
    : methods_(methods), authenticate_(std::move(authenticate)) {}

GrpcGateway::~GrpcGateway() = default;

bool GrpcGateway::IsBusy() const {
  constexpr Nanos kTimeToFlush = 100 * kMillisecond;
  return calls_.under_way > 0 || std::abs(NowNanos() - calls_.last_end) < kTimeToFlush;
}

void GrpcGateway::Adopt(Fd connection) {
  std::call_once(started_,
                 [this] { server_ = std::make_unique<Server>(methods_, authenticate_, &calls_); });
  server_->Adopt(std::move(connection));
}

}  // namespace shunter::rpc
