#define _CRT_RAND_S  // NOLINT(bugprone-reserved-identifier): declares rand_s.
#include "windows/win32/machine.h"

#include <windows.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/files.h"
#include "base/win32/file_handle.h"
#include "base/win32/wide.h"
#include "windows/win32/liveness.h"
#include "windows/win32/security.h"

// Documented with the driver kit. Unlike SetSecurityInfo, it stores one object's ACL as given.
extern "C" NTSYSAPI LONG NTAPI NtSetSecurityObject(HANDLE, SECURITY_INFORMATION,
                                                   PSECURITY_DESCRIPTOR);

namespace cordon::windows {
namespace {

constexpr size_t largest_state_file = size_t{1} << 30;

// The handle itself has no right that could clash with another program's sharing mode.
class Win32Node final : public Node {
 public:
  Win32Node(Handle file, const FileInfo& info) : file_(std::move(file)), info_(info) {}

  FileKind kind() const override { return info_.kind; }
  Result<FileId> id() override { return id_of(file_.get()); }
  std::uint64_t hard_links() const override { return info_.hard_links; }

  Result<Descriptor> read() override {
    return descriptor_of(file_.get(), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION |
                                          LABEL_SECURITY_INFORMATION);
  }

  bool may_write_dacl() override {
    return open_relative(file_.get(), {}, WRITE_DAC, {}).has_value();
  }

  Result<> write_dacl(const Descriptor& descriptor) override {
    return write(descriptor, DACL_SECURITY_INFORMATION, WRITE_DAC, "change its ACL");
  }

  Result<> write_labels(const Descriptor& descriptor) override {
    return write(descriptor, LABEL_SECURITY_INFORMATION, WRITE_OWNER, "label it (WRITE_OWNER)");
  }

  Result<> visit_children(const Visitor& visit) override {
    return list_folder(file_.get(), [&](std::wstring_view name, FileKind kind) {
      auto child = adopt(open_relative(file_.get(), name, READ_CONTROL, "open it"));
      if (child && !*child) return;
      if (child && kind == FileKind::link) (*child)->info_.kind = kind;
      visit(narrow(name), std::move(child));
    });
  }

  // Null for a missing file.
  static Result<std::unique_ptr<Win32Node>> adopt(Result<Handle> file) {
    if (!file && is_missing(file.error())) return nullptr;
    if (!file) return Failure(std::move(file).error());
    CORDON_ASSIGN(const FileInfo info, info_of(file->get()));
    return std::make_unique<Win32Node>(*std::move(file), info);
  }

 private:
  Result<> write(const Descriptor& descriptor, SECURITY_INFORMATION part, DWORD right,
                 std::string_view action) {
    CORDON_ASSIGN(std::string bytes, descriptor.bytes());
    CORDON_ASSIGN(const Handle writer,
                  open_relative(file_.get(), {}, right | READ_CONTROL, action));
    const LONG status = ::NtSetSecurityObject(writer.get(), part, bytes.data());
    if (status < 0) return status_error(status, action);
    return {};
  }

  Handle file_;
  FileInfo info_;
};

class Win32Machine final : public Machine {
 public:
  Result<std::unique_ptr<Node>> open(const Path& path) override {
    Result<Handle> file = open_path(path, READ_CONTROL);
    if (file) {
      CORDON_ASSIGN(const Path real, final_path(file->get()));
      if (real != path) return with_kind(ErrorKind::stale, fail("{} now leads to {}", path, real));
    }
    return Win32Node::adopt(std::move(file));
  }

  std::optional<Path> locate(const FileId& id, const Path& path) override {
    Result<Handle> near_by = open_path(path.parent(), 0);
    for (Path at = path.parent(); !near_by && !at.is_root(); near_by = open_path(at, 0)) {
      at = at.parent();
    }
    if (!near_by) return std::nullopt;
    FILE_ID_DESCRIPTOR wanted{sizeof wanted, id.file[1] == 0 ? FileIdType : ExtendedFileIdType};
    std::memcpy(&wanted.ExtendedFileId, id.file.data(), sizeof id.file);
    const Handle file(::OpenFileById(near_by->get(), &wanted, FILE_READ_ATTRIBUTES,
                                     FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                                     nullptr,
                                     FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT));
    if (!file || id_of(file.get()) != id) return std::nullopt;
    const Result<Path> found = final_path(file.get());
    return found ? std::optional(*found) : std::nullopt;
  }

  Result<> make_folders(const Path& folder) override { return cordon::make_folders(folder); }

  Result<bool> remove_empty_folder(const Path& folder) override {
    return cordon::remove_empty_folder(folder);
  }

  Result<> remove_tree(const Path& path) override { return cordon::remove_tree(path); }

  Result<std::optional<std::string>> load(const Path& file) override {
    Result<std::string> text = host_file_view()->read(file, largest_state_file);
    if (text) return *std::move(text);
    if (is_missing(text.error())) return std::nullopt;
    return Failure(std::move(text).error());
  }

  Result<> save(const Path& file, std::string_view bytes, bool flush) override {
    return replace_file(file, bytes, flush, draft_of(file));
  }

  bool is_live(const Sid& launch) override { return is_launch_live(launch); }

  Result<Digest> random() override {
    // The system's secure generator, without loading bcrypt.dll at every launch.
    std::array<unsigned, sizeof(Digest) / sizeof(unsigned)> words{};
    for (unsigned& word : words) {
      if (::rand_s(&word) != 0) return fail("cannot get random bytes");
    }
    return std::bit_cast<Digest>(words);
  }

  std::string account_name(const Sid& sid) override {
    std::array<wchar_t, 257> name{};
    std::array<wchar_t, 257> domain{};
    auto name_size = static_cast<DWORD>(name.size());
    auto domain_size = static_cast<DWORD>(domain.size());
    SID_NAME_USE use{};
    if (sid.empty() || !::LookupAccountSidW(nullptr, native(sid), name.data(), &name_size,
                                            domain.data(), &domain_size, &use)) {
      return sid.text();
    }
    return narrow(domain.data()) + (domain_size > 0 ? "\\" : "") + narrow(name.data());
  }
};

}  // namespace

std::unique_ptr<Machine> host_machine() { return std::make_unique<Win32Machine>(); }

}  // namespace cordon::windows
