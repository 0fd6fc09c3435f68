#pragma once

#include <string>

#include "base/text.h"

// How Google's unchanged clients are pointed at the service, in a shell or in a replica.
namespace shunter::auth {

struct ClientSetup {
  // "127.0.0.1:PORT".
  std::string address;
  // The service is on another machine, and takes no plain request through `address`.
  bool remote = false;
  std::string token;
  std::string project;
  std::string region;
  // Where ClientFiles() and GcloudFiles() are written.
  std::string files_folder;
  std::string gcloud_folder;
  // The roots that the user trusts, and the local authority.
  std::string trust_bundle;
  // The user's own, if any.
  std::string upstream_proxy;
  // The user's no_proxy, and any other hosts that are reached directly.
  Strings direct_hosts;
};

StringMap ClientVariables(const ClientSetup& setup);
// By name. They hold the token.
StringMap ClientFiles(const ClientSetup& setup);
// The one of them that GOOGLE_APPLICATION_CREDENTIALS names.
std::string CredentialsFile(const std::string& token);

// Variables that would make a client use real credentials or go around the proxy.
const Strings& ConflictingVariables();

}  // namespace shunter::auth
