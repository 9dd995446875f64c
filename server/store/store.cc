#include "server/store/store.h"

#include "base/error.h"
#include "server/store/disk.h"
#include "server/store/migrations.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSqliteFile = "tomoseg.db";
/// In a folder whose database is PostgreSQL, it holds what the table `volume` does.
constexpr const char* kVolumeFile = "volume";

/// Makes the data folder on the way.
fs::path MakeScratch(const fs::path& folder) {
  MakePrivateFolder(folder / "scratch");
  return folder / "scratch";
}

/// With the wrong folder a node would miss the others' files, and sweep away those that it finds.
void PairWithVolume(Database& database, const fs::path& folder) {
  if (fs::exists(folder / kSqliteFile)) {
    throw Refusal("the data folder is that of a single server: give --database an empty one");
  }
  const auto recorded = [&] { return database.Query("SELECT id FROM volume"); };
  if (recorded().empty()) {
    database.Transact([&] {
      if (!recorded().empty()) return;
      if (!fs::is_empty(folder / "blobs")) {
        throw Refusal("the database is new, and the data folder has the files of another");
      }
      const std::string id = RandomId();
      const File file = File::Create(folder / kVolumeFile);
      file.Append(AsBytes(id));
      file.Sync();
      File(folder).Sync();
      database.Query("INSERT INTO volume VALUES (?1)", {id});
    });
  }
  Revalidate(folder);
  if (!fs::exists(folder / kVolumeFile) ||
      MappedFile(folder / kVolumeFile).text() != recorded()[0][0].Text()) {
    throw Refusal("the data folder is not the one that this database's other nodes share");
  }
}

}  // namespace

Store::Store(const fs::path& folder, Database::Durability durability,
             const DatabaseOptions& options)
    : scratch_(MakeScratch(folder)),
      database_(folder / kSqliteFile, durability, options),
      blobs_(folder, database_),
      caches_(folder / "caches"),
      audit_(folder / "audit") {
  if (!database_.IsShared() && fs::exists(folder / kVolumeFile)) {
    throw Refusal("the data folder belongs to a PostgreSQL database: name it with --database");
  }
  Migrate(database_);
  if (database_.IsShared()) PairWithVolume(database_, folder);
}

void Store::RemoveScratch(const std::string& job_id) const {
  std::error_code ignored;  // Its worker may be removing it too; a later sweep takes any rest.
  fs::remove_all(scratch_ / job_id, ignored);
}

}  // namespace tomoseg
