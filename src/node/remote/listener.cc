#include "node/remote/listener.h"

#include "node/agent/image_digest.h"
#include "node/remote/letters.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::remote {

using supervisor::ShellFolder;

Status Listener::Listen() {
  ASSIGN_OR_RETURN(const News news, link_.Ask<News>("listen", NextInquiry()));
  if (news.version == version_) return OkStatus();
  RETURN_IF_ERROR(Store(news));
  version_ = news.version;
  return OkStatus();
}

Inquiry Listener::NextInquiry() const {
  Inquiry inquiry{.replica = replica_,
                  .last_version = version_,
                  .wants_claims = !Exists(folder_.Gathered()),
                  .wait = typed_through_.empty() ? kLongestWait : kSecond};
  for (const auto& [name, through] : typed_through_) {
    const auto unread = ShellFolder(JoinPath(folder_.ShellsOf(replica_), name)).ToShell().Numbers();
    if (!unread.ok()) {
      inquiry.closed_shells.push_back(name);
    } else if (unread->size() < supervisor::Mailbox::kCapacity) {
      inquiry.typed_through[name] = through;
    } else {
      inquiry.wait = 20 * kMillisecond;
    }
  }
  return inquiry;
}

Status Listener::Store(const News& news) {
  // Before the claims: the service claims replicas only after it has said stop.
  if (news.kill_time != 0) RETURN_IF_ERROR(supervisor::RequestStop(folder_.Stop(), news.kill_time));
  const auto replace = [](const std::string& path, std::string_view text) {
    return ReplaceFile(path, text, Durability::kSurvivesProcess);
  };
  for (const auto& [peer, claim] : news.claims) {
    if (peer != replica_) RETURN_IF_ERROR(replace(folder_.ClaimOf(peer), claim));
  }
  if (!news.claims.empty()) RETURN_IF_ERROR(replace(folder_.Gathered(), ""));
  for (const auto& [peer, status] : news.statuses) {
    if (!Exists(folder_.StatusOf(peer))) RETURN_IF_ERROR(replace(folder_.StatusOf(peer), status));
  }
  if (!news.image_digest.empty())
    RETURN_IF_ERROR(node::ReportImageDigest(folder_, replica_, news.image_digest));
  return StoreShells(news);
}

Status Listener::StoreShells(const News& news) {
  const auto folder_of = [&](const std::string& name) {
    return ShellFolder(JoinPath(folder_.ShellsOf(replica_), name));
  };
  std::erase_if(typed_through_, [&](const auto& shell) {
    return !news.shells.contains(shell.first) && RemoveTree(folder_of(shell.first).Path()).ok();
  });
  for (const auto& [name, shell] : news.shells) {
    const ShellFolder folder = folder_of(name);
    if (!typed_through_.contains(name)) {
      ASSIGN_OR_RETURN(const supervisor::ShellRequest request,
                       supervisor::ParseShellRequest(shell.request));
      RETURN_IF_ERROR(folder.Create(request));
      typed_through_[name] = 0;
    }
    // The shell may have ended meanwhile, which the next inquiry tells.
    ReplaceFile(folder.Pulse(), shell.pulse, Durability::kSurvivesProcess).IgnoreError();
    for (const NumberedLetter& letter : shell.typed) {
      if (!PostLetters({letter}, folder.ToShell()).ok()) break;
      typed_through_[name] = letter.number;
    }
  }
  return OkStatus();
}

}  // namespace shunter::remote
