#pragma once

#include <string>
#include <utility>

#include "base/state_folder.h"

namespace shunter::executor {

// Where a machine keeps its part of a Ray cluster. The embedded programs know some of these too.
class RayFolder {
 public:
  explicit RayFolder(const StateFolder& state) : path_(state.Path() + "/ray") {}

  const std::string& Path() const { return path_; }
  // The cluster's keys, and then the same in the forms that Ray reads.
  std::string Keys() const { return path_ + "/keys.json"; }
  std::string Token() const { return path_ + "/token"; }
  std::string Authority() const { return path_ + "/authority.pem"; }
  std::string Certificate() const { return path_ + "/certificate.pem"; }
  std::string CertificateKey() const { return path_ + "/certificate.key"; }

  // How Ray was last started here, and the process that keeps it running, with its lock.
  std::string Node() const { return path_ + "/node.json"; }
  std::string Pid() const { return path_ + "/node.pid"; }
  std::string Lock() const { return path_ + "/node.lock"; }
  std::string Log() const { return path_ + "/ray.log"; }
  // For this machine's replicas, each of which shares the lock.
  std::string Work() const { return path_ + "/work"; }
  std::string BusyLock() const { return Work() + "/busy.lock"; }

  // These two are the service's.
  std::string Machines() const { return path_ + "/machines.json"; }
  std::string DriverLog() const { return path_ + "/driver.log"; }

 private:
  std::string path_;
};

}  // namespace shunter::executor
