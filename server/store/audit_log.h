#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tomoseg {

/// One line of the audit log; docs/security.md describes the fields. Empty ones are left out.
/// Nothing that a file or its name holds belongs here, since that may identify a patient.
struct AuditEntry {
  /// The actor when the server removes what has expired.
  static constexpr const char* kRetention = "retention";
  /// The actor for one of the gateway's peers.
  static std::string Peer(const std::string& name) { return "pacs:" + name; }

  std::string who;
  std::string action;
  std::string job;
  std::vector<std::string> blobs;
  std::string address;
  std::string cause;
};

/// Who sent, fetched and deleted what, as lines of JSON. Each host has its own file for each day,
/// because appending is atomic only within a host. Any threads and processes may write at once.
class AuditLog {
 public:
  explicit AuditLog(std::filesystem::path folder);

  /// A line that the disk does not take goes to standard error: it must stay possible to delete
  /// jobs when the disk is full.
  void Record(const AuditEntry& entry) const;
  /// Removes the files that were last written over `age_s` ago.
  void Trim(double age_s) const;

 private:
  std::filesystem::path folder_;
  std::string host_;
};

}  // namespace tomoseg
