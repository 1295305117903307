#include "base/result.h"
#include "cordon/streams.h"

#include <windows.h>

#include <algorithm>

#include "base/win32/wide.h"

namespace cordon {
namespace {

// The system's default of 4 KiB would cost two thread switches for every 4 KiB of output.
constexpr DWORD pipe_bytes = 256 * 1024;

DWORD one_call(size_t size) { return static_cast<DWORD>(std::min<size_t>(size, 1U << 30)); }

Result<> write_console(RawHandle to, std::wstring_view text) {
  while (!text.empty()) {
    DWORD written = 0;
    if (!::WriteConsoleW(to, text.data(), one_call(text.size()), &written, nullptr)) {
      return last_error("write to the console");
    }
    text.remove_prefix(written);
  }
  return {};
}

}  // namespace

Handle::Handle(RawHandle raw) : raw_(raw == INVALID_HANDLE_VALUE ? no_handle : raw) {}

Handle::~Handle() {
  if (raw_ == no_handle) return;
  const DWORD error = ::GetLastError();
  ::CloseHandle(raw_);
  ::SetLastError(error);
}

Result<Pipe> make_pipe() {
  HANDLE read_end = nullptr;
  HANDLE write_end = nullptr;
  if (!::CreatePipe(&read_end, &write_end, nullptr, pipe_bytes)) return last_error("make a pipe");
  return Pipe{Handle(read_end), Handle(write_end)};
}

RawHandle standard_handle(int index) {
  constexpr DWORD names[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  HANDLE handle = ::GetStdHandle(names[index]);
  return handle == INVALID_HANDLE_VALUE ? no_handle : handle;
}

bool is_terminal(RawHandle handle) {
  DWORD mode = 0;
  return ::GetFileType(handle) == FILE_TYPE_CHAR && ::GetConsoleMode(handle, &mode);
}

Result<size_t> read_some(RawHandle from, std::span<char> buffer) {
  for (;;) {
    DWORD size = 0;
    if (!::ReadFile(from, buffer.data(), one_call(buffer.size()), &size, nullptr)) {
      const DWORD code = ::GetLastError();
      // The caller's pipe may be a named one: of messages, or one that its server disconnects.
      if (code == ERROR_MORE_DATA) return size;
      if (code == ERROR_BROKEN_PIPE || code == ERROR_PIPE_NOT_CONNECTED) return 0;
      return last_error("read");
    }
    // An empty write to a pipe completes a read with nothing, and is not the end. Only a pipe that
    // is still open can be peeked at.
    if (size > 0 || buffer.empty() || !::PeekNamedPipe(from, nullptr, 0, nullptr, nullptr, nullptr))
      return size;
  }
}

Result<> write_all(RawHandle to, std::string_view bytes) {
  if (is_terminal(to)) return write_console(to, widen(bytes));
  while (!bytes.empty()) {
    DWORD written = 0;
    if (!::WriteFile(to, bytes.data(), one_call(bytes.size()), &written, nullptr)) {
      return last_error("write");
    }
    bytes.remove_prefix(written);
  }
  return {};
}

}  // namespace cordon
