#include "windows/win32/token.h"

#include <windows.h>

#include "windows/win32/security.h"

namespace cordon::windows {
namespace {

std::vector<SID_AND_ATTRIBUTES> native_list(const std::vector<Sid>& sids) {
  std::vector<SID_AND_ATTRIBUTES> list;
  list.reserve(sids.size());
  for (const Sid& sid : sids) list.push_back({native(sid), 0});
  return list;
}

}  // namespace

Result<> set_default_dacl(RawHandle token, const Acl& entries) {
  CORDON_ASSIGN(std::string acl, acl_bytes(entries));
  TOKEN_DEFAULT_DACL dacl{reinterpret_cast<PACL>(acl.data())};
  if (!::SetTokenInformation(token, TokenDefaultDacl, &dacl, sizeof dacl)) {
    return last_error("set the token's default DACL");
  }
  return {};
}

Result<Handle> create_token(const TokenPlan& plan) {
  // With an empty list the call succeeds, and restricts nothing.
  if (plan.restricting.empty()) return fail("the command's token needs a restricting SID");
  // The new handle gets the same rights.
  constexpr DWORD access =
      TOKEN_DUPLICATE | TOKEN_QUERY | TOKEN_ASSIGN_PRIMARY | TOKEN_ADJUST_DEFAULT | WRITE_DAC;
  CORDON_ASSIGN(const Handle own, open_token(::GetCurrentProcess(), access));

  auto deny_only = native_list(plan.deny_only);
  auto restricting = native_list(plan.restricting);
  const DWORD flags =
      DISABLE_MAX_PRIVILEGE | LUA_TOKEN | (plan.write_restricted ? WRITE_RESTRICTED : 0);
  HANDLE raw = nullptr;
  if (!::CreateRestrictedToken(own.get(), flags, static_cast<DWORD>(deny_only.size()),
                               deny_only.data(), 0, nullptr, static_cast<DWORD>(restricting.size()),
                               restricting.data(), &raw)) {
    return last_error("create a restricted token");
  }
  Handle token(raw);

  CORDON_TRY(set_default_dacl(token.get(), plan.default_dacl));
  if (plan.integrity) {
    TOKEN_MANDATORY_LABEL label{{native(*plan.integrity), SE_GROUP_INTEGRITY}};
    const auto size = static_cast<DWORD>(sizeof label + plan.integrity->bytes().size());
    if (!::SetTokenInformation(token.get(), TokenIntegrityLevel, &label, size)) {
      return last_error("lower the token's integrity level");
    }
  }
  return token;
}

Result<TokenFacts> query_token(RawHandle token) {
  // A system that cannot name restricting SIDs has none.
  TokenFacts facts{.restricting = restricting_sids(token).value_or(std::vector<Sid>())};
  CORDON_ASSIGN(const auto privileges, token_information(token, TokenPrivileges));
  const auto* held = reinterpret_cast<const TOKEN_PRIVILEGES*>(privileges.data());
  for (const LUID_AND_ATTRIBUTES& one : std::span(&held->Privileges[0], held->PrivilegeCount)) {
    facts.privileges.push_back(one.Luid.LowPart);
  }
  CORDON_ASSIGN(facts.integrity, token_integrity(token));
  CORDON_ASSIGN(facts.groups, groups_with_rights(token));
  return facts;
}

Result<Handle> checked_token(const TokenPlan& plan, bool skip_enforcement_check) {
  CORDON_ASSIGN(Handle token, create_token(plan));
  if (skip_enforcement_check) return token;
  CORDON_ASSIGN(const TokenFacts facts, query_token(token.get()));
  CORDON_TRY(check_token(facts, plan));
  return token;
}

}  // namespace cordon::windows
