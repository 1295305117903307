#include "windows/win32/security.h"

#include <windows.h>

#include <span>

namespace cordon::windows {
namespace {

std::span<const SID_AND_ATTRIBUTES> groups_in(const std::vector<char>& information) {
  const auto* groups = reinterpret_cast<const TOKEN_GROUPS*>(information.data());
  return {&groups->Groups[0], groups->GroupCount};
}

}  // namespace

void* native(const Sid& sid) { return const_cast<char*>(sid.bytes().data()); }

Sid from_native(void* sid) {
  return Sid::from_bytes({static_cast<const char*>(sid), ::GetLengthSid(sid)}).value_or(Sid());
}

Result<std::vector<char>> token_information(RawHandle token, int information_class) {
  std::vector<char> buffer(256);
  auto size = static_cast<DWORD>(buffer.size());
  while (!::GetTokenInformation(token, static_cast<TOKEN_INFORMATION_CLASS>(information_class),
                                buffer.data(), static_cast<DWORD>(buffer.size()), &size)) {
    if (::GetLastError() != ERROR_INSUFFICIENT_BUFFER || size <= buffer.size()) {
      return last_error("query a token");
    }
    buffer.resize(size);
  }
  return buffer;
}

Result<Sid> token_user(RawHandle token) {
  CORDON_ASSIGN(const auto user, token_information(token, TokenUser));
  return from_native(reinterpret_cast<const TOKEN_USER*>(user.data())->User.Sid);
}

Result<Sid> token_integrity(RawHandle token) {
  CORDON_ASSIGN(const auto label, token_information(token, TokenIntegrityLevel));
  return from_native(reinterpret_cast<const TOKEN_MANDATORY_LABEL*>(label.data())->Label.Sid);
}

Result<std::vector<Sid>> restricting_sids(RawHandle token) {
  CORDON_ASSIGN(const auto information, token_information(token, TokenRestrictedSids));
  std::vector<Sid> found;
  for (const auto& group : groups_in(information)) found.push_back(from_native(group.Sid));
  return found;
}

Result<std::vector<Sid>> groups_with_rights(RawHandle token) {
  CORDON_ASSIGN(const auto information, token_information(token, TokenGroups));
  std::vector<Sid> found;
  for (const auto& group : groups_in(information)) {
    if (!(group.Attributes & SE_GROUP_USE_FOR_DENY_ONLY)) found.push_back(from_native(group.Sid));
  }
  return found;
}

Result<Handle> open_token(RawHandle process, unsigned long access) {
  HANDLE raw = nullptr;
  if (!::OpenProcessToken(process, access, &raw)) return last_error("open a process's token");
  return Handle(raw);
}

Result<Descriptor> descriptor_of(RawHandle object, unsigned long parts) {
  std::string bytes(1024, '\0');
  DWORD needed = 0;
  while (!::GetKernelObjectSecurity(object, parts, bytes.data(), static_cast<DWORD>(bytes.size()),
                                    &needed)) {
    if (::GetLastError() != ERROR_INSUFFICIENT_BUFFER || needed <= bytes.size()) {
      return last_error("read its ACL");
    }
    bytes.resize(needed);
  }
  return Descriptor::from_bytes(bytes);
}

Result<std::optional<Acl>> dacl_of(RawHandle object) {
  CORDON_ASSIGN(Descriptor descriptor, descriptor_of(object, DACL_SECURITY_INFORMATION));
  return std::move(descriptor.dacl);
}

Result<> set_dacl(RawHandle object, const Acl& dacl) {
  CORDON_ASSIGN(std::string bytes, Descriptor{.dacl = dacl}.bytes());
  if (::SetKernelObjectSecurity(object, DACL_SECURITY_INFORMATION, bytes.data())) return {};
  return last_error("set a DACL");
}

Result<Identity> current_identity() {
  CORDON_ASSIGN(const Handle token, open_token(::GetCurrentProcess(), TOKEN_QUERY));
  CORDON_ASSIGN(const Sid level, token_integrity(token.get()));
  if (level.part(0) < sids::medium_integrity().part(0)) {
    return fail(
        "cordon itself runs at Low integrity: it is inside a sandbox, or is stored in a folder "
        "that a launch has labelled; copy it to another folder and run it from there");
  }
  CORDON_ASSIGN(const Sid user, token_user(token.get()));
  CORDON_ASSIGN(const auto groups, token_information(token.get(), TokenGroups));
  for (const auto& group : groups_in(groups)) {
    if ((group.Attributes & SE_GROUP_LOGON_ID) == SE_GROUP_LOGON_ID) {
      return Identity{user, from_native(group.Sid)};
    }
  }
  return fail("this process has no logon SID; run cordon from a signed-in user's session");
}

}  // namespace cordon::windows
