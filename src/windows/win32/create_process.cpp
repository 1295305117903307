#include "windows/win32/create_process.h"

#include <windows.h>

#include "base/win32/file_handle.h"
#include "base/win32/wide.h"
#include "base/win32/wine.h"
#include "windows/win32/security.h"

namespace cordon::windows {
namespace {

// PROC_THREAD_ATTRIBUTE_SECURITY_ENVIRONMENT, which MinGW's headers lack.
constexpr DWORD_PTR security_environment_attribute = 35 | PROC_THREAD_ATTRIBUTE_INPUT;

// The values must outlive the list.
class AttributeList {
 public:
  AttributeList() = default;
  AttributeList(const AttributeList&) = delete;
  AttributeList& operator=(const AttributeList&) = delete;
  ~AttributeList() {
    if (list_ != nullptr) ::DeleteProcThreadAttributeList(list_);
  }

  Result<> add(DWORD_PTR attribute, void* value, size_t size) {
    if (list_ == nullptr) {
      SIZE_T bytes = 0;
      ::InitializeProcThreadAttributeList(nullptr, capacity, 0, &bytes);
      storage_.resize(bytes);
      auto* list = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data());
      if (!::InitializeProcThreadAttributeList(list, capacity, 0, &bytes)) {
        return last_error("prepare the process's attributes");
      }
      list_ = list;
    }
    if (!::UpdateProcThreadAttribute(list_, 0, attribute, value, size, nullptr, nullptr)) {
      return last_error("set an attribute of the process");
    }
    return {};
  }

  LPPROC_THREAD_ATTRIBUTE_LIST get() const { return list_; }

 private:
  static constexpr DWORD capacity = 4;

  std::vector<char> storage_;
  LPPROC_THREAD_ATTRIBUTE_LIST list_ = nullptr;
};

// Inheritable copies, since a flag set on the caller's own handle would reach its other children.
class Inheritance {
 public:
  Result<HANDLE> add(RawHandle original) {
    HANDLE copy = nullptr;
    if (original == no_handle) return copy;
    if (!::DuplicateHandle(::GetCurrentProcess(), original, ::GetCurrentProcess(), &copy, 0, TRUE,
                           DUPLICATE_SAME_ACCESS)) {
      return last_error("hand a stream to the command");
    }
    owners_.emplace_back(copy);
    list_.push_back(copy);
    return copy;
  }

  std::vector<HANDLE>& list() { return list_; }

 private:
  std::vector<Handle> owners_;
  std::vector<HANDLE> list_;
};

ErrorKind kind_of(DWORD code) {
  // MinGW's winerror.h lacks these two.
  constexpr DWORD virus_infected = 225;
  constexpr DWORD elevation_required = 740;
  switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
      return ErrorKind::command_not_found;
    case ERROR_ACCESS_DENIED:
    case ERROR_ACCESS_DISABLED_BY_POLICY:
    case ERROR_BAD_EXE_FORMAT:
    case ERROR_BAD_FORMAT:
    case ERROR_CANT_ACCESS_FILE:
    case elevation_required:
    case ERROR_EXE_MACHINE_TYPE_MISMATCH:
    case ERROR_SHARING_VIOLATION:
    case virus_infected:
      return ErrorKind::command_not_runnable;
    default:
      return ErrorKind::refused;
  }
}

Result<> check_container(HANDLE process) {
  CORDON_ASSIGN(const Handle token, open_token(process, TOKEN_QUERY));
  DWORD contained = 0;
  DWORD size = 0;
  if (!::GetTokenInformation(token.get(), TokenIsAppContainer, &contained, sizeof contained,
                             &size)) {
    return last_error("ask whether the command is in a container");
  }
  if (contained == 0) {
    return fail("the system did not put the command in a container, so MXC would not confine it");
  }
  return {};
}

// Microsoft's own launcher joins the jobs this way. Nothing says that a job list would be honoured
// together with a security environment.
Result<> admit_suspended(const PROCESS_INFORMATION& created, const Creation& creation) {
  for (RawHandle job : creation.jobs) {
    if (!::AssignProcessToJobObject(job, created.hProcess)) {
      return last_error("put the command in its job");
    }
  }
  if (creation.check_container) CORDON_TRY(check_container(created.hProcess));
  if (::ResumeThread(created.hThread) == static_cast<DWORD>(-1)) {
    return last_error("resume the command");
  }
  return {};
}

}  // namespace

Result<> try_security_environment(void* environment) {
  return AttributeList().add(security_environment_attribute, &environment, sizeof environment);
}

Result<Handle> create_process(const Invocation& invocation, Creation creation) {
  STARTUPINFOEXW startup{};
  STARTUPINFOW& info = startup.StartupInfo;
  info.cb = sizeof startup;
  if (!creation.desktop.empty()) info.lpDesktop = creation.desktop.data();

  Inheritance inheritance;
  CORDON_ASSIGN(info.hStdInput, inheritance.add(creation.streams[0]));
  CORDON_ASSIGN(info.hStdOutput, inheritance.add(creation.streams[1]));
  CORDON_ASSIGN(info.hStdError, inheritance.add(creation.streams[2]));
  // Also with no stream to give: Windows would copy each of the caller's that is not a console.
  info.dwFlags = STARTF_USESTDHANDLES;
  for (RawHandle handle : creation.also_inherited) CORDON_TRY(inheritance.add(handle));

  AttributeList attributes;
  std::vector<HANDLE>& inherited = inheritance.list();
  if (!inherited.empty()) {
    CORDON_TRY(attributes.add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(),
                              inherited.size() * sizeof(HANDLE)));
  }
  const bool in_environment = creation.security_environment != nullptr;
  if (in_environment) {
    CORDON_TRY(attributes.add(security_environment_attribute, &creation.security_environment,
                              sizeof(HANDLE)));
    creation.flags |= CREATE_SUSPENDED;
  } else if (!creation.jobs.empty()) {
    CORDON_TRY(attributes.add(PROC_THREAD_ATTRIBUTE_JOB_LIST, creation.jobs.data(),
                              creation.jobs.size() * sizeof(HANDLE)));
  }
  if (creation.pseudo_console != nullptr) {
    // This attribute's value is the handle itself, not its address.
    CORDON_TRY(attributes.add(PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, creation.pseudo_console,
                              sizeof(HPCON)));
  }
  startup.lpAttributeList = attributes.get();

  const Path& image = invocation.command_line.image;
  // Programs find their files from this name, and not all of them understand the long form.
  const std::wstring image_name =
      utf16_units(image.text()) < MAX_PATH ? widen(image.text()) : native_path(image);
  std::wstring line = widen(invocation.command_line.text);
  std::wstring environment = widen(invocation.environment_block);
  const std::wstring cwd = widen(invocation.cwd.text());
  const DWORD flags = creation.flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT;
  PROCESS_INFORMATION created{};
  const auto create = [&](auto call, auto... token) {
    return call(token..., image_name.c_str(), line.data(), nullptr, nullptr, !inherited.empty(),
                flags, environment.data(), cwd.c_str(), &info, &created);
  };
  if (!(in_environment || creation.token == no_handle
            ? create(::CreateProcessW)
            : create(::CreateProcessAsUserW, creation.token))) {
    const DWORD code = ::GetLastError();
    return with_kind(kind_of(code), os_error(static_cast<int>(code), "run", image.text()));
  }
  const Handle thread(created.hThread);
  Handle process(created.hProcess);
  if (!in_environment) return process;
  const Result<> admitted = admit_suspended(created, creation);
  if (admitted) return process;
  // It must be gone before its environment is closed.
  if (::TerminateProcess(process.get(), 1)) ::WaitForSingleObject(process.get(), INFINITE);
  return Failure(admitted.error());
}

Result<> check_runnable(const CommandLine& line) {
  if (line.has_escaped_percent && is_wine()) {
    return fail("a batch file cannot be given `%` under Wine, whose cmd.exe expands it twice");
  }
  const Path& image = line.image;
  const auto file = open_path(image, FILE_READ_DATA | SYNCHRONIZE, Links::follow);
  // Starting it would wait for the holder too.
  if (!file && is_oplocked(file.error())) return Failure(file.error());
  char magic[2] = {};
  // A program may be executable without being readable.
  if (!file || !read_some(file->get(), magic) || std::string_view(magic, 2) == "MZ") return {};
  return with_kind(ErrorKind::command_not_runnable,
                   fail("cannot run {}: it is not a Windows program", image));
}

}  // namespace cordon::windows
