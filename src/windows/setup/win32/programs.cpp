#include <windows.h>
// After windows.h, which it needs.
#include <psapi.h>

#include <utility>

#include "base/files.h"
#include "base/host.h"
#include "base/win32/file_handle.h"
#include "windows/service/win32/control.h"
#include "windows/setup/win32/host.h"

namespace cordon::windows::setup {
namespace {

constexpr size_t largest_executable = size_t{256} << 20;
constexpr DWORD longest_path = 32'768;

// Only for a file that is held against renaming, so that both names are of the same moment.
bool is_running_image(const Handle& file) {
  std::wstring mapped(longest_path, L'\0');
  mapped.resize(::K32GetMappedFileNameW(::GetCurrentProcess(), ::GetModuleHandleW(nullptr),
                                        mapped.data(), longest_path));
  // Windows names the device. Wine names the drive, as `\??\C:`.
  const bool has_drive = mapped.starts_with(LR"(\??\)");
  if (has_drive) mapped[1] = L'\\';
  const DWORD volume = has_drive ? VOLUME_NAME_DOS : VOLUME_NAME_NT;
  // The mapping's name may keep the spelling that the program was started with.
  for (const DWORD form : {FILE_NAME_NORMALIZED, FILE_NAME_OPENED}) {
    std::wstring name(longest_path, L'\0');
    name.resize(::GetFinalPathNameByHandleW(file.get(), name.data(), longest_path, form | volume));
    if (!name.empty() && name == mapped) return true;
  }
  return false;
}

// Whoever may write its folder can rename a running image, and put another file in its place.
Result<std::string> read_own_image() {
  CORDON_ASSIGN(const Host host, current_host());
  const std::wstring path = native_path(host.executable);
  const Handle file(::CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ, nullptr,
                                  OPEN_EXISTING, 0, nullptr));
  if (!file) return last_error("open", host.executable.text());
  if (!is_running_image(file)) {
    return fail("{} is no longer the program that is running; start it again", host.executable);
  }
  LARGE_INTEGER size{};
  if (!::GetFileSizeEx(file.get(), &size)) return last_error("read", host.executable.text());
  if (std::cmp_greater(size.QuadPart, largest_executable))
    return fail("{} is too large", host.executable);
  std::string image(size.LowPart, '\0');
  DWORD count = 0;
  if (!::ReadFile(file.get(), image.data(), size.LowPart, &count, nullptr)) {
    return last_error("read", host.executable.text());
  }
  if (count != image.size()) return os_error(ERROR_HANDLE_EOF, "read", host.executable.text());
  return image;
}

class HostPrograms final : public Programs {
 public:
  Result<bool> is_current_copy(const Path& file) override {
    CORDON_TRY(load_image());
    return host_file_view()->read(file, largest_executable) == image_;
  }

  // As bytes, so that the copy takes its folder's ACL and no mark of the web.
  Result<> copy_to(const Path& file) override {
    CORDON_TRY(load_image());
    CORDON_ASSIGN(const std::string stamp, host_secrets().random());
    // A running image can be renamed and not removed. The next copy, or uninstall, tries again.
    const Path retired = file.parent().child("old");
    CORDON_TRY(make_folders(retired));
    const std::wstring from = native_path(file);
    const std::wstring to = native_path(retired.child(stamp));
    if (!::MoveFileExW(from.c_str(), to.c_str(), 0) && ::GetLastError() != ERROR_FILE_NOT_FOUND) {
      return last_error("replace", file.text());
    }
    Result<> written = write_file_atomically(file, image_);
    (void)remove_folder(retired);
    return written;
  }

  // Windows lets go of an image a moment after its process has ended.
  Result<> remove_folder(const Path& folder) override {
    Result<> removed = remove_tree(folder);
    for (int tries = 20; !removed && tries > 0; --tries) {
      ::Sleep(100);
      removed = remove_tree(folder);
    }
    return removed;
  }

  Result<bool> is_service_running() override { return service::is_running(); }
  Result<> start_service(const Path& executable) override { return service::start(executable); }
  Result<> stop_service() override { return service::stop(); }
  Result<> remove_service() override { return service::remove(); }

 private:
  Result<> load_image() {
    if (!image_.empty()) return {};
    CORDON_ASSIGN(image_, read_own_image());
    return {};
  }

  std::string image_;
};

}  // namespace

Programs& host_programs() {
  static HostPrograms programs;
  return programs;
}

}  // namespace cordon::windows::setup
