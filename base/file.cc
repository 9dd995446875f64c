#include "base/file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace tomoseg {
namespace {

flock WholeFile(File::Lock lock) {
  flock request{};
  request.l_type = lock == File::Lock::kShared ? F_RDLCK : F_WRLCK;
  request.l_whence = SEEK_SET;
  return request;
}

}  // namespace

int64_t CheckErrno(int64_t result, const char* action) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), action);
  return result;
}

File::File(const std::filesystem::path& path, int flags)
    : descriptor_(CheckErrno(open(path.c_str(), flags | O_CLOEXEC, 0666), "cannot open the file")) {
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

int64_t File::Size() const {
  struct stat status{};
  CheckErrno(fstat(descriptor_, &status), "cannot examine the file");
  return status.st_size;
}

size_t File::ReadAt(int64_t offset, std::span<std::byte> bytes) const {
  size_t done = 0;
  while (done < bytes.size()) {
    const int64_t count = CheckErrno(
        pread(descriptor_, &bytes[done], bytes.size() - done, offset + done), "cannot read");
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::WriteAt(int64_t offset, std::span<const std::byte> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    done += CheckErrno(pwrite(descriptor_, &bytes[done], bytes.size() - done, offset + done),
                       "cannot write");
  }
}

void File::Sync() const { CheckErrno(fsync(descriptor_), "cannot write to disk"); }

void File::Acquire(Lock lock) const {
  flock request = WholeFile(lock);
  CheckErrno(TEMP_FAILURE_RETRY(fcntl(descriptor_, F_OFD_SETLKW, &request)), "cannot lock");
}

bool File::TryAcquire(Lock lock) const {
  flock request = WholeFile(lock);
  const int result = fcntl(descriptor_, F_OFD_SETLK, &request);
  if (result < 0 && errno == EAGAIN) return false;
  CheckErrno(result, "cannot lock");
  return true;
}

int File::OthersLock() const {
  flock request = WholeFile(Lock::kExclusive);
  CheckErrno(fcntl(descriptor_, F_OFD_GETLK, &request), "cannot examine a lock");
  return request.l_type;
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const File file(path);
  const size_t size = file.Size();
  if (size == 0) return;
  void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  CheckErrno(address == MAP_FAILED ? -1 : 0, "cannot map the file");
  bytes_ = {static_cast<const std::byte*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MakePrivateFolder(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
}

}  // namespace tomoseg
