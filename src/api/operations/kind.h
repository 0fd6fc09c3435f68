#pragma once

#include <google/protobuf/field_mask.pb.h>

#include <string>
#include <string_view>

#include "api/operations/operations.h"
#include "api/store/list.h"

namespace shunter::operations {

// A field that is stored apart from its resource, and how to add it.
struct Attachment {
  std::string field;
  std::function<Status(const store::Snapshot&, google::protobuf::Message&)> attach;
};

struct KindOptions {
  // An update leaves these fields alone, as it does the name and the times.
  Strings fixed;
  // Get and List add these.
  std::vector<Attachment> attachments;
};

// A kind of resource: its names, and the standard methods on it.
class Kind {
 public:
  using Message = google::protobuf::Message;

  // `path` is the collections from the location down.
  Kind(const Message& prototype, Strings path, KindOptions options = {})
      : prototype_(&prototype), path_(std::move(path)), options_(std::move(options)) {}

  std::unique_ptr<Message> New() const { return std::unique_ptr<Message>(prototype_->New()); }
  static std::string NameOf(const Message& resource);

  // The name as it is stored, if it is of this kind.
  StatusOr<std::string> Canonical(std::string_view name) const;
  // The stored name that a new one gets. With no `id` it gets a random one.
  StatusOr<std::string> NameFor(std::string_view parent, std::string_view id) const;
  // NOT_FOUND unless the parent exists. An id of `-` in it stands for any, and it may be
  // resource::kEverywhere.
  StatusOr<store::Range> RangeIn(store::Store& store, std::string_view parent) const;

  // Names it, stamps it and stores it. Its parent must exist, and it must not.
  Status Insert(store::Transaction& transaction, const std::string& name, Message& resource) const;
  // Stamps it and stores it.
  static Status Save(store::Transaction& transaction, Message& resource);
  // Takes the fields of `mask` from `resource`, and leaves the whole result there. `*` stands for
  // all that may change, and no mask for those of them that are set.
  Status Update(store::Transaction& transaction, const google::protobuf::FieldMask& mask,
                Message& resource) const;
  // ABORTED if `etag` is set and is not that of `stored`.
  static Status CheckEtag(const Message& stored, const std::string& etag);

  template <typename Resource>
  StatusOr<Resource> Get(const store::Snapshot& snapshot, std::string_view name) const {
    ASSIGN_OR_RETURN(const std::string stored, Canonical(name));
    ASSIGN_OR_RETURN(Resource resource, snapshot.Get<Resource>(stored));
    RETURN_IF_ERROR(Attach(snapshot, {}, resource));
    return resource;
  }

  template <typename Resource>
  StatusOr<Resource> Get(store::Store& store, std::string_view name) const {
    return store.ReadFor(
        [&](const store::Snapshot& snapshot) { return Get<Resource>(snapshot, name); });
  }

  template <typename Resource>
  StatusOr<Resource> Create(store::Store& store, std::string_view parent, std::string_view id,
                            Resource resource) const {
    ASSIGN_OR_RETURN(const std::string name, NameFor(parent, id));
    RETURN_IF_ERROR(store.Write(
        [&](store::Transaction& transaction) { return Insert(transaction, name, resource); }));
    return resource;
  }

  // The one that is stored under `name`, which is `fresh` if there was none.
  template <typename Resource>
  StatusOr<Resource> Ensure(store::Transaction& transaction, const std::string& name,
                            Resource fresh) const {
    StatusOr<Resource> stored = transaction.Get<Resource>(name);
    if (!absl::IsNotFound(stored.status())) return stored;
    RETURN_IF_ERROR(Insert(transaction, name, fresh));
    return fresh;
  }

  // With all below it.
  StatusOr<google::longrunning::Operation> Delete(store::Store& store, std::string_view name) const;

  // These add the standard method `name`. The kind outlives the table.
  template <typename Request, typename Resource>
  void AddGet(const std::string& name, store::Store* store, rpc::MethodTable& methods) const {
    methods.Add<Request>(name, [this, store](const rpc::Caller&, const Request& request) {
      return Get<Resource>(*store, request.name());
    });
  }

  template <typename Request, typename Response>
  void AddList(const std::string& name, store::Store* store, rpc::MethodTable& methods) const {
    methods.Add<Request>(
        name, [this, store](const rpc::Caller&, const Request& request) -> StatusOr<Response> {
          Response response;
          RETURN_IF_ERROR(List(*store, request.parent(), request, response));
          return response;
        });
  }

  template <typename Request, typename Resource>
  void AddUpdate(const std::string& name, const Resource& (Request::*given)() const,
                 store::Store* store, rpc::MethodTable& methods) const {
    methods.Add<Request>(
        name,
        [this, store, given](const rpc::Caller&, const Request& request) -> StatusOr<Resource> {
          Resource resource = (request.*given)();
          RETURN_IF_ERROR(store->Write([&](store::Transaction& transaction) {
            return Update(transaction, request.update_mask(), resource);
          }));
          return resource;
        });
  }

 private:
  Status List(store::Store& store, std::string_view parent, const Message& request,
              Message& response) const;
  // Adds those that `mask` names, or all if it is empty.
  Status Attach(const store::Snapshot& snapshot, const google::protobuf::FieldMask& mask,
                Message& resource) const;
  // `name` has the first `depth` collections of the path.
  StatusOr<std::string> Parse(std::string_view name, size_t depth) const;
  Status CheckParent(const store::Snapshot& snapshot, const std::string& parent) const;

  const Message* prototype_;
  Strings path_;
  KindOptions options_;
};

}  // namespace shunter::operations
