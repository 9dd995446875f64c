#include "server/store/audit_log.h"

#include <fmt/chrono.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/file.h"

namespace tomoseg {
namespace {

std::string Timestamp() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(now.tv_sec), now.tv_nsec / 1000);
}

std::string ToLine(const AuditEntry& entry, const std::string& time) {
  nlohmann::ordered_json line;
  const auto add = [&](const char* key, const auto& value) {
    if (!value.empty()) line[key] = value;
  };
  add("time", time);
  add("who", entry.who);
  add("address", entry.address);
  add("action", entry.action);
  add("cause", entry.cause);
  add("job", entry.job);
  add("blobs", entry.blobs);
  return line.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace) + '\n';
}

void Append(const std::filesystem::path& path, const std::string& line) {
  const File file(path, O_WRONLY | O_CREAT | O_APPEND);
  const int64_t written =
      CheckErrno(write(file.descriptor(), line.data(), line.size()), "cannot write");
  if (written == std::ssize(line)) return;
  // Blanks in place of the fragment leave the next line readable.
  const int64_t end = lseek(file.descriptor(), 0, SEEK_CUR);
  File(path, O_WRONLY).WriteAt(end - written, AsBytes(std::string(written, ' ')));
  throw std::system_error(ENOSPC, std::generic_category(), "cannot write");
}

}  // namespace

AuditLog::AuditLog(std::filesystem::path folder) : folder_(std::move(folder)) {
  MakePrivateFolder(folder_);
  utsname system{};
  CheckErrno(uname(&system), "cannot tell the host's name");
  host_ = system.nodename;
}

void AuditLog::Record(const AuditEntry& entry) const {
  const std::string time = Timestamp();
  const std::string line = ToLine(entry, time);
  try {
    Append(folder_ / fmt::format("{}-{}.jsonl", time.substr(0, time.find('T')), host_), line);
  } catch (const std::system_error& error) {
    std::fprintf(stderr, "audit log: %s: %s", error.what(), line.c_str());
  }
}

void AuditLog::Trim(double age_s) const {
  const auto now = std::filesystem::file_time_type::clock::now();
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    std::error_code gone;  // Another replica may be trimming too.
    const auto written = file.last_write_time(gone);
    if (!gone && now - written > std::chrono::duration<double>(age_s)) remove(file, gone);
  }
}

}  // namespace tomoseg
