#include "api/operations/kind.h"

#include <google/protobuf/empty.pb.h>
#include <google/protobuf/util/field_mask_util.h>

#include "api/resource/fields.h"
#include "api/resource/names.h"
#include "base/file.h"

namespace shunter::operations {
namespace {

namespace pb = google::protobuf;
using pb::util::FieldMaskUtil;
using resource::IsId;
using resource::kLongestId;

// So that a page of a list, which holds at least one, fits in a gRPC message.
constexpr size_t kLargestResource = size_t{1} << 20U;

const pb::FieldDescriptor* FieldOf(const pb::Message& message, const char* name) {
  return message.GetDescriptor()->FindFieldByName(name);
}

std::string TextOf(const pb::Message& message, const char* name) {
  const pb::FieldDescriptor* field = FieldOf(message, name);
  return field == nullptr ? "" : message.GetReflection()->GetString(message, field);
}

bool IsSet(const pb::Message& message, const pb::FieldDescriptor* field) {
  return field->is_repeated() ? message.GetReflection()->FieldSize(message, field) > 0
                              : message.GetReflection()->HasField(message, field);
}

void SetTime(pb::Message& message, const char* name, Nanos time) {
  if (const pb::FieldDescriptor* field = FieldOf(message, name))
    message.GetReflection()->MutableMessage(&message, field)->CopyFrom(resource::ToTimestamp(time));
}

Status Store(store::Transaction& transaction, pb::Message& resource, Nanos now) {
  if (resource.ByteSizeLong() > kLargestResource) {
    return InvalidArgument("A {} may hold 1 MiB. Put large values in a file, and keep its URI.",
                           resource.GetDescriptor()->name());
  }
  SetTime(resource, "update_time", now);
  if (const pb::FieldDescriptor* etag = FieldOf(resource, "etag")) {
    // The SDK tries an update again only if the server's is digits that sort after its own.
    const int64_t last = ParseInt(TextOf(resource, "etag")).value_or(0);
    resource.GetReflection()->SetString(&resource, etag,
                                        Format("{:016}", std::max(now / kMicrosecond, last + 1)));
  }
  return transaction.Put(resource);
}

}  // namespace

std::string Kind::NameOf(const Message& resource) { return TextOf(resource, "name"); }

StatusOr<std::string> Kind::Parse(std::string_view name, size_t depth) const {
  ASSIGN_OR_RETURN(const resource::Name parsed, resource::ParseName(name));
  const Strings parts = parsed.rest.empty() ? Strings() : Split(parsed.rest, '/');
  bool fits = parts.size() == 2 * depth;
  std::string form = "projects/PROJECT/locations/REGION";
  for (size_t i = 0; i < depth; ++i) {
    fits = fits && parts[2 * i] == path_[i] && IsId(parts[(2 * i) + 1]);
    form += Format("/{}/ID", path_[i]);
  }
  if (fits) return parsed.Canonical();
  return InvalidArgument("{} is not {}, with ids of up to {} letters, digits, - and _.",
                         Quoted(name), form, kLongestId);
}

StatusOr<std::string> Kind::Canonical(std::string_view name) const {
  return Parse(name, path_.size());
}

StatusOr<std::string> Kind::NameFor(std::string_view parent, std::string_view id) const {
  ASSIGN_OR_RETURN(const std::string stored, Parse(parent, path_.size() - 1));
  if (id == "-" || (!id.empty() && !IsId(id))) {
    return InvalidArgument(
        "{} cannot be the id of a {}. Use up to {} lower-case letters, digits and hyphens.",
        Quoted(id), prototype_->GetDescriptor()->name(), kLongestId);
  }
  return Format("{}/{}/{}", stored, path_.back(), id.empty() ? resource::NewId() : id);
}

Status Kind::CheckParent(const store::Snapshot& snapshot, const std::string& parent) const {
  if (path_.size() == 1) return OkStatus();
  const Status found = snapshot.Get<pb::Empty>(parent).status();
  return absl::IsNotFound(found) ? NotFound("{} does not exist.", parent) : found;
}

StatusOr<store::Range> Kind::RangeIn(store::Store& store, std::string_view parent) const {
  if (parent == resource::kEverywhere && path_.size() == 1) return store::Everywhere(path_.back());
  ASSIGN_OR_RETURN(const std::string stored, Parse(parent, path_.size() - 1));
  const std::string collection = Format("{}/{}", stored, path_.back());
  const std::string pattern = ReplaceAll(collection, "/-/", "/*/");
  if (pattern != collection) return store::Range{.collection = pattern, .is_pattern = true};
  RETURN_IF_ERROR(
      store.Read([&](const store::Snapshot& snapshot) { return CheckParent(snapshot, stored); }));
  return store::Range{.collection = collection};
}

Status Kind::List(store::Store& store, std::string_view parent, const Message& request,
                  Message& response) const {
  ASSIGN_OR_RETURN(const store::Range range, RangeIn(store, parent));
  return store::List(store, range, request, response, std::bind_front(&Kind::Attach, this));
}

Status Kind::Attach(const store::Snapshot& snapshot, const pb::FieldMask& mask,
                    Message& resource) const {
  for (const Attachment& part : options_.attachments) {
    const auto names_it = [&](const std::string& path) {
      return Cut(path, ".").first == part.field;
    };
    if (mask.paths().empty() || std::ranges::any_of(mask.paths(), names_it))
      RETURN_IF_ERROR(part.attach(snapshot, resource));
  }
  return OkStatus();
}

Status Kind::Insert(store::Transaction& transaction, const std::string& name,
                    Message& resource) const {
  RETURN_IF_ERROR(CheckParent(transaction, resource::ParentNameOf(name)));
  Status found = transaction.Get<pb::Empty>(name).status();
  if (found.ok())
    return AlreadyExists("The {} {} already exists.", resource.GetDescriptor()->name(), name);
  if (!absl::IsNotFound(found)) return found;
  const Nanos now = NowNanos();
  resource.GetReflection()->SetString(&resource, FieldOf(resource, "name"), name);
  if (const pb::FieldDescriptor* etag = FieldOf(resource, "etag"))
    resource.GetReflection()->ClearField(&resource, etag);
  SetTime(resource, "create_time", now);
  return Store(transaction, resource, now);
}

Status Kind::Save(store::Transaction& transaction, Message& resource) {
  return Store(transaction, resource, NowNanos());
}

Status Kind::CheckEtag(const Message& stored, const std::string& etag) {
  if (etag.empty() || etag == TextOf(stored, "etag")) return OkStatus();
  // In the words that the SDK matches.
  return Aborted(
      "Specified {} `etag`: `{}` does not match server `etag`: `{}`. Get it again. The SDK does so "
      "by itself if init() is given a project.",
      stored.GetDescriptor()->name(), FirstCodePoints(etag, kLongestId), TextOf(stored, "etag"));
}

Status Kind::Update(store::Transaction& transaction, const pb::FieldMask& mask,
                    Message& resource) const {
  ASSIGN_OR_RETURN(const std::string name, Canonical(NameOf(resource)));
  const std::unique_ptr<Message> stored = New();
  RETURN_IF_ERROR(transaction.Load(name, *stored));
  RETURN_IF_ERROR(CheckEtag(*stored, TextOf(resource, "etag")));

  const pb::Descriptor* type = resource.GetDescriptor();
  const bool whole = mask.paths().empty() || std::ranges::count(mask.paths(), "*") > 0;
  Strings fixed = options_.fixed;
  fixed.insert(fixed.end(), {"name", "etag", "create_time", "update_time"});
  pb::FieldMask taken;
  for (const std::string& path :
       whole ? resource::FieldNames(type) : Strings(mask.paths().begin(), mask.paths().end())) {
    const pb::FieldDescriptor* field = resource::FindField(type, path);
    if (field == nullptr) {
      return InvalidArgument("updateMask names {}, which is not a whole field of a {}.{}",
                             Quoted(path), type->name(),
                             resource::DidYouMean(path, resource::FieldNames(type)));
    }
    if (mask.paths().empty() && !IsSet(resource, field)) continue;
    if (std::ranges::count(fixed, field->name()) == 0) {
      taken.add_paths(field->name());
    } else if (!whole) {
      return InvalidArgument("The {} of a {} cannot be changed.", path, type->name());
    }
  }
  FieldMaskUtil::MergeOptions replacing;
  replacing.set_replace_message_fields(true);
  replacing.set_replace_repeated_fields(true);
  FieldMaskUtil::MergeMessageTo(resource, taken, replacing, stored.get());
  resource.CopyFrom(*stored);
  return Save(transaction, resource);
}

StatusOr<google::longrunning::Operation> Kind::Delete(store::Store& store,
                                                      std::string_view name) const {
  ASSIGN_OR_RETURN(const std::string stored, Canonical(name));
  const std::unique_ptr<Message> resource = New();
  RETURN_IF_ERROR(store.Read(
      [&](const store::Snapshot& snapshot) { return snapshot.Load(stored, *resource); }));
  return DeleteResources(store, stored);
}

}  // namespace shunter::operations
