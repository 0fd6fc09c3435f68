// The input is all that a client sends on one connection. Nothing here can start a job or reach a
// network.

#include <memory>

#include "api/operations/operations.h"
#include "api/operations/refusal.h"
#include "api/rpc/rest_gateway.h"
#include "api/spec/check_job.h"
#include "fuzz/scratch.h"
#include "fuzz/targets.h"
#include "google/cloud/aiplatform/v1/job_service.pb.h"
#include "net/http/server.h"
#include "services/logs/logging_service.h"
#include "services/projects/iam.h"
#include "services/storage/signed_url.h"
#include "services/storage/storage_api.h"
#include "services/studies/vizier_service.h"
#include "services/tracking/metadata/service.h"
#include "services/tracking/tensorboard/service.h"

namespace shunter::fuzz {
namespace {

// Its bytes come a few at a time, so that they are cut in many places.
class Client final : public http::Stream {
 public:
  explicit Client(std::string_view sent) : sent_(sent), piece_(1 + sent.size() % 97) {}

  bool IsTls() const override { return false; }
  StatusOr<size_t> Read(std::span<char> buffer) override {
    return sent_.Read(buffer.first(std::min(buffer.size(), piece_)));
  }
  Status Write(std::string_view bytes) override {
    written += std::ssize(bytes);
    return OkStatus();
  }

  int64_t written = 0;

 private:
  http::StringReader sent_;
  size_t piece_;
};

void Converse(std::string_view input, const http::Handler& handler) {
  Client client(input);
  http::Serve(client, [&](const http::Request& request) {
    try {
      http::Response response = handler(request);
      Require(response.status != 500, "no request is the service's fault: " + response.body);
      for (const auto& [name, value] : response.headers)
        Require(value.find_first_of("\r\n") == std::string::npos, "a header is one line");
      if (Client body(""); response.send) {
        Require(response.send(body).ok() && body.written == response.length,
                "a range lies within its object");
      }
      // It fails for an object that is damaged gzip, which is no fault.
      if (Client whole(""); response.relay) response.relay(whole).IgnoreError();
      // A tail would go on for an hour.
      response.relay = nullptr;
      return response;
    } catch (const std::exception& error) {
      Require(/*holds=*/false, Format("nothing throws: {}", error.what()));
      throw;
    }
  });
}

struct Apis {
  Apis() {
    Require(MakeFolders(folder / "buckets/bkt").ok() && MakeFolders(folder / "uploads").ok(),
            "TMPDIR has room");
    folder.Write("buckets/bkt/old", "0123456789");
  }

  rpc::MethodTable MakeMethods() {
    rpc::MethodTable table;
    studies::AddVizierMethods(store.get(), &projects, table);
    const tensorboard::Parts boards{
        .store = store.get(), .projects = &projects, .blobs = tensorboard::Blobs(&buckets)};
    tensorboard::AddResourceMethods(boards, table);
    tensorboard::AddDataMethods(boards, table);
    metadata::AddNodeMethods({.store = store.get(), .projects = &projects}, table);
    metadata::AddLineageMethods({.store = store.get(), .projects = &projects}, table);
    operations::AddMethods({.store = store.get(),
                            .events = &operation_events,
                            .cancel = [](const std::string&) { return OkStatus(); }},
                           table);
    logs::AddLoggingMethods(
        {.root = folder / "logs",
         .project_id_of = [this](const std::string& project) { return projects.IdOf(project); },
         .job_id_of = [](const std::string&, const std::string&) { return std::string(); },
         .job_of = [](const rpc::Caller&) { return std::optional<logs::CallingJob>(); }},
        table);
    projects::AddPolicyMethods(store.get(), &projects, table);
    projects::AddServiceAccountMethods(
        store.get(), &projects, [](const auto&, const auto&) { return OkStatus(); }, table);
    table.Add<vertex::CreateCustomJobRequest>(
        "google.cloud.aiplatform.v1.JobService/CreateCustomJob",
        [this](const rpc::Caller&, const auto& request) -> StatusOr<vertex::CustomJob> {
          const spec::AnyJob job{.common = request.custom_job()};
          RETURN_IF_ERROR(operations::Refusal(spec::CheckJob(job, machines, "jobSpec")));
          return job.common;
        });
    return table;
  }

  Scratch folder;
  spec::MachineTable machines{Config()};
  std::unique_ptr<store::Store> store = Needed(store::Store::Open(folder / "db"));
  projects::Projects projects{store.get()};
  operations::Events operation_events{store.get()};
  storage::Buckets buckets{folder / "buckets", folder / "uploads", store.get()};
  storage::PublicBuckets none_public{{}, {}};
  storage::StorageApi storage{&buckets, &none_public, store.get(), folder / "uploads"};
  rpc::MethodTable methods = MakeMethods();
  rpc::RestGateway rest{&methods};
};

// Setting up costs more than most inputs do, so several share it.
Apis& SharedApis() {
  constexpr int kInputsEach = 200;
  static std::unique_ptr<Apis> apis;
  static int uses = 0;
  if (uses++ % kInputsEach == 0) {
    apis = std::make_unique<Apis>();
    operations::AddRoutes(apis->rest);
  }
  return *apis;
}

// No input could guess an id that the service draws, so `@@` in a request stands for the last one
// that followed `marker` in an answer.
void ConverseWithIds(std::string_view input, std::string_view marker,
                     const http::Handler& handler) {
  std::string id;
  Converse(input, [&](http::Request request) {
    request.path = ReplaceAll(request.path, "@@", id);
    for (auto& [name, value] : request.query) value = ReplaceAll(value, "@@", id);
    for (auto& [name, value] : request.parameters) value = ReplaceAll(value, "@@", id);
    http::Response response = handler(request);
    const std::string whole = response.Head() + response.body;
    const std::string_view rest = Cut(whole, marker).second;
    if (response.status == 200 && !rest.empty()) id = rest.substr(0, rest.find_first_of("\"&<\r"));
    return response;
  });
}

}  // namespace

void Routes(std::string_view input) {
  const Apis& apis = SharedApis();
  ConverseWithIds(input, R"("name": ")",
                  [&](const http::Request& request) { return apis.rest.Handle({}, request); });
}

void Uploads(std::string_view input) {
  Apis& apis = SharedApis();
  const auth::ServiceAccountKeys no_keys{StateFolder(apis.folder / "state")};
  const std::string_view marker = Contains(input, "?uploads") ? "<UploadId>" : "upload_id=";
  ConverseWithIds(input, marker, [&](const http::Request& request) {
    Require(!storage::CheckSignedUrl(request, no_keys, /*now=*/0).ok(), "no key, no signature");
    Require(!no_keys.Verify(request.Query("assertion")).ok(), "no key, no token");
    return storage::StorageApi::Serves(request) ? apis.storage.Handle(request) : http::Response();
  });
}

}  // namespace shunter::fuzz
