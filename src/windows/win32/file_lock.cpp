#include "windows/win32/file_lock.h"

#include <windows.h>

#include <future>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "base/win32/file_handle.h"

namespace cordon::windows {
namespace {

constexpr std::chrono::seconds silence{2};

Result<Handle> open_or_make(const Path& file) {
  Result<Handle> opened = hold_path(file, GENERIC_READ | GENERIC_WRITE);
  if (opened || !is_missing(opened.error())) return opened;
  CORDON_TRY(open_for_append(file));
  return hold_path(file, GENERIC_READ | GENERIC_WRITE);
}

bool lock(const Handle& file, DWORD flags) {
  OVERLAPPED start{};
  return ::LockFileEx(file.get(), LOCKFILE_EXCLUSIVE_LOCK | flags, 0, 1, 0, &start);
}

}  // namespace

Result<FileLock> FileLock::take(const Path& file, const Notify& notify,
                                std::chrono::seconds patience) {
  CORDON_ASSIGN(Handle opened, open_or_make(file));
  if (lock(opened, LOCKFILE_FAIL_IMMEDIATELY)) return FileLock(std::move(opened));

  // The wait has no timeout, so a thread does it. A lock that comes too late is dropped at once.
  std::packaged_task<Result<FileLock>()> waiting(
      [file, opened = std::make_shared<Handle>(std::move(opened))]() -> Result<FileLock> {
        if (!lock(*opened, 0)) return last_error("lock", file.text());
        return FileLock(std::move(*opened));
      });
  std::future<Result<FileLock>> turn = waiting.get_future();
  std::thread(std::move(waiting)).detach();
  const auto deadline = std::chrono::steady_clock::now() + patience;
  if (notify && turn.wait_for(silence) == std::future_status::timeout) {
    notify(printable(fmt::format("waiting for another cordon, which holds {}", file)));
  }
  if (turn.wait_until(deadline) == std::future_status::ready) return turn.get();
  return fail("another process has held {} for {} seconds; let it finish, or end it", file,
              patience.count());
}

// Closing alone would free the lock only when the system gets round to it.
FileLock::~FileLock() {
  if (file_) ::UnlockFile(file_.get(), 0, 0, 1, 0);
}

}  // namespace cordon::windows
