#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/auth/grant.h"
#include "api/auth/rsa.h"
#include "base/mutex.h"
#include "base/state_folder.h"

namespace shunter::auth {

// The keys with which holders of a token sign URLs in the name of a service account. Any name is an
// account, and has no rights of its own: a key stands for the token that made it, and ends with it.
// Each key is a file in the state folder. Thread-safe.
class ServiceAccountKeys {
 public:
  struct Key {
    std::string id;
    RsaKey rsa;
    Grant grant;
    // Otherwise the service keeps it to itself, for Sign().
    bool is_user_managed = false;
  };

  explicit ServiceAccountKeys(const StateFolder& state)
      : folder_(state.Path() + "/keys"), members_(state.NamedTokens()) {}

  // Adds a user's key, of which only the public half is stored.
  StatusOr<Key> Add(const std::string& account, RsaKey rsa, const std::string& member);
  // Those that still hold.
  std::vector<Key> List(const std::string& account) const;
  Status Delete(const std::string& account, const std::string& id);

  struct Signature {
    std::string key_id;
    std::string bytes;
  };
  // Signs with a key that the service keeps for this account and member. The signature holds for
  // seven to eight days, whatever times the text names: as at Google, such keys are rotated.
  StatusOr<Signature> Sign(const std::string& account, std::string_view text,
                           const std::string& member);
  std::optional<Key> FindSigner(const std::string& account, std::string_view text,
                                std::string_view signature) const;

  // Whether it has the form of a JSON Web Token, which is what the holder of a key file sends.
  static bool IsAssertion(std::string_view token);
  // Returns the member whose key has signed it, or UNAUTHENTICATED.
  StatusOr<std::string> Verify(std::string_view assertion) const;

 private:
  std::string FolderOf(std::string_view account) const;
  // With those that no longer hold.
  std::vector<Key> Stored(const std::string& account) const;
  bool Holds(const Key& key) const;
  Status Save(const std::string& account, Key key) const;

  std::string folder_;
  NamedTokens members_;
  // Held from counting an account's keys to adding one.
  Mutex mutex_;
};

}  // namespace shunter::auth
