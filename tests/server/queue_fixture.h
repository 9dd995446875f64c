#pragma once

#include <gmock/gmock.h>

#include <fstream>

#include "server/jobs/jobs.h"
#include "server/jobs/queue.h"
#include "tests/support/data.h"
#include "tests/support/test_database.h"

namespace tomoseg {

inline void Ignore(const Event& /*event*/) {}

/// Its tests run on SQLite, and again on PostgreSQL.
class QueueTest : public testing::Test {
 protected:
  SealedFile Seal(const std::string& content) {
    const auto path = store_.blobs().TemporaryUploadPath();
    std::ofstream(path) << content;
    return SealedFile::From(path);
  }

  static v1::JobSpec Spec(const std::string& digest, int priority = 0) {
    v1::JobSpec spec;
    spec.mutable_convert();
    spec.set_priority(priority);
    v1::Input& input = *spec.add_inputs();
    input.set_role("image");
    input.set_digest(digest);
    return spec;
  }

  std::string Add(int priority = 0, const std::string& content = "scan",
                  const std::string& owner = "ann", bool batch = false) {
    const SealedFile file = Seal(content);
    v1::JobSpec spec = Spec(file.digest, priority);
    spec.set_batch(batch);
    return jobs_.Create(owner, spec, {&file, 1}).id();
  }

  Lease Claim(Lane lane = Lane::kFiles) { return queue_.Claim(lane, "worker").value(); }
  v1::Job Get(const std::string& id) { return jobs_.Get("ann", id); }
  int64_t FilesIn(const char* name) {
    return std::distance(std::filesystem::directory_iterator(folder_ / name), {});
  }
  int64_t BlobFiles() { return FilesIn("blobs"); }
  /// As another process has it.
  Store OpenAgain(bool waits = false) {
    return {folder_.path(), Database::Durability::kRelaxed, {database_.url, waits}};
  }

  TemporaryFolder folder_;
  DatabaseOptions database_ = MakeTestDatabase();
  Store store_ = OpenAgain();
  Jobs jobs_{store_, {.max_unfinished_jobs = 40}, Ignore};
  Queue queue_{store_, {.schedule = {.decoded_jobs = 2}}, Ignore};
};

}  // namespace tomoseg
