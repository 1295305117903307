#include "windows/setup/win32/host.h"

#include "windows/setup/win32/late_binding.h"
// After windows.h, which it needs.
#include <wincrypt.h>

#include "base/win32/wide.h"
#include "windows/win32/machine.h"
#include "windows/win32/security.h"

namespace cordon::windows::setup {
namespace {

// Longer than a UAC prompt stays open.
constexpr DWORD lock_wait_ms = 5 * 60 * 1000;

Result<Lock> lock_named(const std::string& name, const Sid& user) {
  Descriptor access{.dacl = Acl(),
                    .labels = {{AceType::label, 0, rights::no_write_up | rights::no_execute_up,
                                sids::medium_integrity()}}};
  for (const Sid& sid : {sids::system(), sids::administrators(), user}) {
    access.dacl->push_back({AceType::allow, 0, MUTEX_ALL_ACCESS, sid});
  }
  CORDON_ASSIGN(std::string bytes, access.bytes());
  SECURITY_ATTRIBUTES attributes{sizeof attributes, bytes.data(), FALSE};
  const std::string full_name = "Global\\cordon-sandbox-" + name;
  const std::wstring wide_name = widen(full_name);
  Handle mutex(::CreateMutexW(&attributes, FALSE, wide_name.c_str()));
  if (!mutex) return last_error("open the lock", full_name);
  // A holder that died leaves nothing that the journal does not know of.
  const DWORD waited = ::WaitForSingleObject(mutex.get(), lock_wait_ms);
  if (waited == WAIT_TIMEOUT) return fail("another process holds the lock {}; end it", full_name);
  if (waited == WAIT_FAILED) return last_error("wait for the lock", full_name);
  return Lock(mutex.release(), [](HANDLE held) {
    ::ReleaseMutex(held);
    ::CloseHandle(held);
  });
}

class Dpapi final : public Secrets {
 public:
  Result<std::string> random() override {
    CORDON_ASSIGN(const Digest bytes, host_machine()->random());
    return digest_name(std::string(bytes.begin(), bytes.end()));
  }

  Result<std::string> protect(const std::string& secret) override {
    DATA_BLOB in = view(secret);
    DATA_BLOB out{};
    if (!CORDON_LATE(crypt32, CryptProtectData)(
            &in, nullptr, nullptr, nullptr, nullptr,
            CRYPTPROTECT_LOCAL_MACHINE | CRYPTPROTECT_UI_FORBIDDEN, &out)) {
      return last_error("encrypt a password");
    }
    return take(out);
  }

  Result<std::string> unprotect(const std::string& blob) override {
    DATA_BLOB in = view(blob);
    DATA_BLOB out{};
    if (!CORDON_LATE(crypt32, CryptUnprotectData)(&in, nullptr, nullptr, nullptr, nullptr,
                                                  CRYPTPROTECT_UI_FORBIDDEN, &out)) {
      return last_error("decrypt the sandbox account's password");
    }
    return take(out);
  }

 private:
  static DATA_BLOB view(const std::string& bytes) {
    return {static_cast<DWORD>(bytes.size()),
            reinterpret_cast<BYTE*>(const_cast<char*>(bytes.data()))};
  }

  static std::string take(const DATA_BLOB& blob) {
    std::string bytes(reinterpret_cast<const char*>(blob.pbData), blob.cbData);
    ::SecureZeroMemory(blob.pbData, blob.cbData);
    ::LocalFree(blob.pbData);
    return bytes;
  }
};

}  // namespace

Secrets& host_secrets() {
  static Dpapi secrets;
  return secrets;
}

Result<UserSide> current_user_side() {
  CORDON_ASSIGN(const Sid user, token_user(::GetCurrentProcessToken()));
  return UserSide{user, machine_registry(), user_registry(), host_secrets(),
                  [user](const std::string& name) {
                    return lock_named(fmt::format("{}-{}", name, user.text()), user);
                  }};
}

Outcome with_machine(const std::function<Outcome(const SetupMachine&)>& change) {
  CORDON_ASSIGN(const Lock held, lock_named("machine", sids::administrators()));
  return change({machine_registry(), host_accounts(), host_firewall(), host_filter_engine(),
                 host_programs(), host_secrets()});
}

Result<> check_status(unsigned long status, std::string_view action, std::string_view subject) {
  if (status == ERROR_SUCCESS) return {};
  return os_error(static_cast<int>(status), action, subject);
}

}  // namespace cordon::windows::setup
