#include "api/spec/message_reader.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "google/api/field_behavior.pb.h"
#include "google/cloud/aiplatform/v1/env_var.pb.h"

namespace shunter::spec {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;
using google::cloud::aiplatform::v1::EnvVar;

bool IsOutputOnly(const Field* field) {
  const auto& behaviours = field->options().GetRepeatedExtension(google::api::field_behavior);
  return std::ranges::count(behaviours, google::api::OUTPUT_ONLY) > 0;
}

std::string KindOf(const Node& node) {
  if (node.kind == Node::Kind::kScalar) return Quoted(node.text);
  if (node.kind == Node::Kind::kNull) return "empty";
  return node.kind == Node::Kind::kList ? "a list" : "a map";
}

// `env: {A: b}`, as other tools write it, in the form `env: [{name: A, value: b}]`.
Node AsNamedValues(const Node& map) {
  Node list{.kind = Node::Kind::kList, .line = map.line};
  for (const Node& entry : map.children) {
    Node value = entry;
    value.key = "value";
    const Node name{
        .kind = Node::Kind::kScalar, .text = entry.key, .key = "name", .line = entry.line};
    list.children.push_back(
        {.kind = Node::Kind::kMap, .children = {name, value}, .line = entry.line});
  }
  return list;
}

class Reader {
 public:
  Reader(Provenance* provenance, Diagnostics* diagnostics)
      : provenance_(provenance), diagnostics_(diagnostics) {}

  void ReadFields(const Node& node, const Site& site, pb::Message& message) {
    provenance_->lines.emplace(site.Path(), node.line);
    if (node.kind == Node::Kind::kNull) return;
    const pb::Descriptor* type = message.GetDescriptor();
    if (auto* duration = dynamic_cast<pb::Duration*>(&message);
        duration != nullptr && node.kind == Node::Kind::kScalar) {
      return ReadDuration(node, site, *duration);
    }
    if (auto* time = dynamic_cast<pb::Timestamp*>(&message);
        time != nullptr && node.kind == Node::Kind::kScalar) {
      return ReadTime(node, site, *time);
    }
    if (type->file()->name() == "google/protobuf/wrappers.proto" && node.kind != Node::Kind::kMap)
      return ReadValue(node, site, message, type->field(0));
    if (node.kind != Node::Kind::kMap) {
      return Unreadable(node, site,
                        Format("must be a map with fields such as {}, but is {}.",
                               type->field(0)->json_name(), KindOf(node)));
    }
    enclosing_.emplace_back(type, site.Name());
    std::map<const Field*, const Node*> given;
    for (const Node& entry : node.children) {
      const Field* field = resource::FindField(type, entry.key);
      if (field == nullptr) field = GuessField(node, entry, site);
      if (field == nullptr || IsOutputOnly(field)) continue;
      if (const Node* rival = RivalOf(field, given)) {
        Report(entry, site.Field(field->json_name()),
               Format("conflicts with {} on line {}. Keep one of them.", rival->key, rival->line));
        continue;
      }
      // `medianAutomatedStoppingSpec:` chooses that rule, though it has nothing to add.
      const bool chooses = field->name().ends_with("_stopping_spec");
      if (entry.kind == Node::Kind::kNull && !chooses) continue;
      given[field] = &entry;
      ReadField(entry, site.Field(field->json_name()), message, field);
    }
    enclosing_.pop_back();
  }

 private:
  // The entry that already gave this field, or another of its oneof.
  static const Node* RivalOf(const Field* field, const std::map<const Field*, const Node*>& given) {
    for (const auto& [other, entry] : given) {
      const auto* oneof = field->containing_oneof();
      if (other == field || (oneof != nullptr && oneof == other->containing_oneof())) return entry;
    }
    return nullptr;
  }

  // Reports an unknown field. If it is plainly a misspelling, reading goes on with the field meant,
  // so that the mistakes inside it show in the same pass.
  const Field* GuessField(const Node& map, const Node& entry, const Site& site) {
    const pb::Descriptor* type = enclosing_.back().first;
    const std::optional<std::string> nearest = Nearest(entry.key, resource::FieldNames(type));
    // People park anchors under names of their own at the top of a file.
    if (enclosing_.size() == 1 && entry.anchored && (!nearest || map.Find(*nearest) != nullptr)) {
      return nullptr;
    }
    std::string advice = RightPlaceOf(entry.key, site);
    const Field* meant = nullptr;
    if (advice.empty() && nearest) {
      advice = Format("Did you mean \"{}\"?", *nearest);
      const Node* also_given = map.Find(*nearest);
      if (also_given == nullptr || also_given == &entry)
        meant = resource::FindField(type, *nearest);
    }
    if (advice.empty())
      advice = "The fields here are " + Join(resource::FieldNames(type), ", ") + ".";
    const std::string place = enclosing_.size() == 1 ? "" : " in " + site.Name();
    diagnostics_->push_back(
        {.path = site.Path(),
         .message = Format("unknown field {}{}. {}", Quoted(entry.key), place, advice),
         .line = entry.line});
    return meant;
  }

  // For a field that exists, but a level away: the usual result of wrong indentation.
  std::string RightPlaceOf(const std::string& key, const Site& site) {
    const pb::Descriptor* type = enclosing_.back().first;
    for (int i = 0; i < type->field_count(); ++i) {
      const Field* holder = type->field(i);
      if (holder->message_type() == nullptr || holder->is_map() || IsOutputOnly(holder)) continue;
      if (const Field* field = resource::FindField(holder->message_type(), key)) {
        provenance_->unreadable.insert(
            site.Field(holder->json_name()).Field(field->json_name()).Path());
        return Format("It belongs under {}.", holder->json_name());
      }
    }
    for (size_t i = enclosing_.size() - 1; i-- > 0;) {
      if (resource::FindField(enclosing_[i].first, key) == nullptr) continue;
      return i == 0 ? "It belongs at the top level."
                    : Format("It belongs directly under {}.", enclosing_[i].second);
    }
    return "";
  }

  void ReadField(const Node& node, const Site& site, pb::Message& message, const Field* field) {
    provenance_->lines.emplace(site.Path(), node.line);
    if (field->is_map()) return ReadMap(node, site, message, field);
    if (!field->is_repeated()) return ReadValue(node, site, message, field);
    if (field->message_type() == EnvVar::descriptor() && node.kind == Node::Kind::kMap &&
        (node.Find("name") == nullptr || node.Find("name")->key != "name")) {
      return ReadField(AsNamedValues(node), site, message, field);
    }
    if (node.kind != Node::Kind::kList) return ReadValue(node, site.Item(0), message, field);
    for (size_t i = 0; i < node.children.size(); ++i) {
      ReadValue(node.children[i], site.Item(i), message, field);
    }
  }

  void ReadMap(const Node& node, const Site& site, pb::Message& message, const Field* field) {
    if (node.kind != Node::Kind::kMap) {
      return Unreadable(node, site,
                        Format("must be a map of keys to values, but is {}.", KindOf(node)));
    }
    std::set<std::string_view> keys;
    for (const Node& entry : node.children) {
      if (!keys.insert(entry.key).second) Report(entry, site.Field(entry.key), "is given twice.");
      pb::Message& pair = *message.GetReflection()->AddMessage(&message, field);
      resource::SetFromText(pair, pair.GetDescriptor()->map_key(), entry.key).IgnoreError();
      if (entry.kind == Node::Kind::kNull) continue;
      ReadValue(entry, site.Field(entry.key), pair, pair.GetDescriptor()->map_value());
    }
  }

  void ReadValue(const Node& node, const Site& site, pb::Message& message, const Field* field) {
    provenance_->lines.emplace(site.Path(), node.line);
    if (field->message_type() != nullptr) {
      const pb::Reflection* reflection = message.GetReflection();
      return ReadFields(node, site,
                        field->is_repeated() ? *reflection->AddMessage(&message, field)
                                             : *reflection->MutableMessage(&message, field));
    }
    if (node.kind != Node::Kind::kScalar) {
      // An empty stand-in keeps the later items at their indexes.
      resource::SetFromText(message, field, "").IgnoreError();
      return Unreadable(
          node, site,
          Format("must be one value, but is {}. If it is text, put it in quotes.", KindOf(node)));
    }
    if (node.text.starts_with("\u201C") || node.text.starts_with("\u2018")) {
      site.Warn("starts with a curly quote, which becomes part of the value. Use straight quotes.");
      diagnostics_->back().line = node.line;
    }
    const Status set = resource::SetFromText(message, field, node.text);
    if (!set.ok()) Unreadable(node, site, Mismatch(node.text, field, MessageOf(set)));
  }

  static std::string Mismatch(const std::string& text, const Field* field,
                              std::string_view expected) {
    if (text.starts_with('$') || text.starts_with('<') || text.starts_with("{{")) {
      return Format(
          "is {}, which looks like a placeholder that was never filled in. It must be {}.",
          Quoted(text), expected);
    }
    if (field->enum_type() != nullptr) {
      const std::string guess =
          resource::DidYouMean(text, resource::ValueNames(field->enum_type()));
      if (!guess.empty()) return Format("cannot be {}.{}", Quoted(text), guess);
    }
    return Format("must be {}, but is {}.", expected, Quoted(text));
  }

  void ReadDuration(const Node& node, const Site& site, pb::Duration& duration) {
    if (pb::util::TimeUtil::FromString(node.text, &duration)) return;
    double seconds = 3600;
    if (absl::Duration length; absl::ParseDuration(node.text, &length)) {
      seconds = absl::ToDoubleSeconds(length);
    } else if (double number = 0; absl::SimpleAtod(node.text, &number)) {
      seconds = number;
    }
    Unreadable(node, site,
               Format(R"(must be seconds followed by "s", such as "{}s", but is {}.)", seconds,
                      Quoted(node.text)));
  }

  void ReadTime(const Node& node, const Site& site, pb::Timestamp& time) {
    if (pb::util::TimeUtil::FromString(node.text, &time)) return;
    Unreadable(
        node, site,
        Format(R"(must be a time such as "2030-01-31T18:00:00Z", but is {}.)", Quoted(node.text)));
  }

  void Report(const Node& node, const Site& site, std::string_view text) {
    site.Error("{}", text);
    diagnostics_->back().line = node.line;
  }

  void Unreadable(const Node& node, const Site& site, std::string_view text) {
    Report(node, site, text);
    provenance_->unreadable.insert(site.Path());
  }

  Provenance* provenance_;
  Diagnostics* diagnostics_;
  // The types and names of the messages being read, outermost first.
  std::vector<std::pair<const pb::Descriptor*, std::string>> enclosing_;
};

}  // namespace

int Provenance::LineOf(std::string_view path) const {
  for (;; path = ParentPath(path)) {
    if (const auto found = lines.find(path); found != lines.end()) return found->second;
    if (path.empty()) return 0;
  }
}

void ReadMessage(const Node& node, const std::string& path, pb::Message& message,
                 Provenance& provenance, Diagnostics& diagnostics) {
  Reader(&provenance, &diagnostics).ReadFields(node, Site(&diagnostics, path), message);
}

}  // namespace shunter::spec
