#include "windows/setup/win32/late_binding.h"
// After windows.h, which it needs.
#include <fwpmu.h>

#include <bit>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "base/win32/wide.h"
#include "windows/setup/win32/host.h"
#include "windows/setup/win32/wfp_constants.h"
#include "windows/win32/sddl.h"

namespace cordon::windows::setup {
namespace {

constexpr UINT32 filters_at_a_time = 512;

struct CloseSession {
  void operator()(HANDLE engine) const { CORDON_LATE(fwpuclnt, FwpmEngineClose0)(engine); }
};
using Session = std::unique_ptr<void, CloseSession>;

// Not a dynamic session, whose objects would end with it.
Result<Session> open_session() {
  HANDLE engine = nullptr;
  const auto opened = check_status(
      CORDON_LATE(fwpuclnt, FwpmEngineOpen0)(nullptr, RPC_C_AUTHN_WINNT, nullptr, nullptr, &engine),
      "open the Windows Filtering Platform");
  if (!opened) return fail("{}; start the Base Filtering Engine service", opened.error().message);
  return Session(engine);
}

void free_memory(void* memory) { CORDON_LATE(fwpuclnt, FwpmFreeMemory0)(&memory); }

GUID guid_of(const Digest& key) { return std::bit_cast<GUID>(key); }

Result<std::set<Digest>> list_filters(HANDLE engine, const GUID& sublayer) {
  HANDLE enumerator = nullptr;
  CORDON_TRY(
      check_status(CORDON_LATE(fwpuclnt, FwpmFilterCreateEnumHandle0)(engine, nullptr, &enumerator),
                   "list the WFP filters"));
  std::set<Digest> keys;
  DWORD status = ERROR_SUCCESS;
  for (UINT32 count = filters_at_a_time; count == filters_at_a_time;) {
    FWPM_FILTER0** filters = nullptr;
    status = CORDON_LATE(fwpuclnt, FwpmFilterEnum0)(engine, enumerator, filters_at_a_time, &filters,
                                                    &count);
    if (status != ERROR_SUCCESS) break;
    for (const FWPM_FILTER0* filter : std::span(filters, count)) {
      if (filter->subLayerKey == sublayer) keys.insert(std::bit_cast<Digest>(filter->filterKey));
    }
    if (filters != nullptr) free_memory(filters);
  }
  CORDON_LATE(fwpuclnt, FwpmFilterDestroyEnumHandle0)(engine, enumerator);
  CORDON_TRY(check_status(status, "list the WFP filters"));
  return keys;
}

// A filter's conditions, and all that they point to. Addresses and ports are in host order.
class Conditions {
 public:
  Conditions(const Filter& filter, std::string& user)
      : user_{static_cast<UINT32>(user.size()), reinterpret_cast<UINT8*>(user.data())} {
    add(wfp::ale_user_id, FWP_SECURITY_DESCRIPTOR_TYPE).sd = &user_;
    if (filter.protocol)
      add(wfp::ip_protocol, FWP_UINT8).uint8 = std::to_underlying(*filter.protocol);
    if (filter.loopback && filter.family == Family::v4) {
      add(wfp::ip_remote_address, FWP_V4_ADDR_MASK).v4AddrMask = &loopback_v4_;
    } else if (filter.loopback) {
      add(wfp::ip_remote_address, FWP_V6_ADDR_MASK).v6AddrMask = &loopback_v6_;
    }
    if (filter.ports) add_ports(wfp::ip_remote_port, *filter.ports);
  }
  Conditions(const Conditions&) = delete;
  Conditions& operator=(const Conditions&) = delete;

  std::vector<FWPM_FILTER_CONDITION0> list;

 private:
  FWP_CONDITION_VALUE0& add(const GUID& field, FWP_DATA_TYPE type) {
    list.push_back({field, type == FWP_RANGE_TYPE ? FWP_MATCH_RANGE : FWP_MATCH_EQUAL, {type}});
    return list.back().conditionValue;
  }

  void add_ports(const GUID& field, PortRange ports) {
    if (ports.first == ports.last) {
      add(field, FWP_UINT16).uint16 = ports.first;
      return;
    }
    ports_.valueLow.type = ports_.valueHigh.type = FWP_UINT16;
    ports_.valueLow.uint16 = ports.first;
    ports_.valueHigh.uint16 = ports.last;
    add(field, FWP_RANGE_TYPE).rangeValue = &ports_;
  }

  FWP_BYTE_BLOB user_;
  FWP_V4_ADDR_AND_MASK loopback_v4_{0x7f00'0000, 0xff00'0000};
  FWP_V6_ADDR_AND_MASK loopback_v6_{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 128};
  FWP_RANGE0 ports_{};
};

// No object names a provider, since Windows restores its filters only on conditions.
class Wfp final : public FilterEngine {
 public:
  Result<std::optional<std::set<Digest>>> filters_in(const Digest& sublayer) override {
    CORDON_ASSIGN(const Session session, open_session());
    const GUID key = guid_of(sublayer);
    FWPM_SUBLAYER0* found = nullptr;
    const DWORD status = CORDON_LATE(fwpuclnt, FwpmSubLayerGetByKey0)(session.get(), &key, &found);
    if (status == static_cast<DWORD>(FWP_E_SUBLAYER_NOT_FOUND)) return std::nullopt;
    CORDON_TRY(check_status(status, "read the WFP sublayer"));
    free_memory(found);
    return list_filters(session.get(), key);
  }

  Result<> add_sublayer(const Digest& key, const std::string& name) override {
    CORDON_ASSIGN(const Session session, open_session());
    std::wstring wide_name = widen(name);
    // MinGW declares 16 bits of flags where Windows reads 32, so the padding must be zero.
    FWPM_SUBLAYER0 sublayer;
    std::memset(&sublayer, 0, sizeof sublayer);
    sublayer.subLayerKey = guid_of(key);
    sublayer.displayData.name = wide_name.data();
    sublayer.flags = wfp::persistent;
    sublayer.weight = sublayer_weight;
    return check_status(CORDON_LATE(fwpuclnt, FwpmSubLayerAdd0)(session.get(), &sublayer, nullptr),
                        "add the WFP sublayer", name);
  }

  Result<> remove_sublayer(const Digest& key) override {
    CORDON_ASSIGN(const Session session, open_session());
    const GUID guid = guid_of(key);
    return check_status(CORDON_LATE(fwpuclnt, FwpmSubLayerDeleteByKey0)(session.get(), &guid),
                        "remove the WFP sublayer");
  }

  Result<> add_filter(const Digest& sublayer, const Filter& filter) override {
    CORDON_ASSIGN(const Session session, open_session());
    CORDON_ASSIGN(std::string user, parse_sddl(match_sddl(filter.who.sid)));
    Conditions conditions(filter, user);
    std::wstring name = widen(filter.text());
    FWPM_FILTER0 entry{};
    entry.filterKey = guid_of(filter.key());
    entry.displayData.name = name.data();
    entry.flags = wfp::persistent;
    entry.layerKey =
        wfp::layers[std::to_underlying(filter.layer)][std::to_underlying(filter.family)];
    entry.subLayerKey = guid_of(sublayer);
    entry.weight.type = FWP_UINT8;
    entry.weight.uint8 = filter.weight;
    entry.numFilterConditions = static_cast<UINT32>(conditions.list.size());
    entry.filterCondition = conditions.list.data();
    entry.action.type = filter.permits ? FWP_ACTION_PERMIT : FWP_ACTION_BLOCK;
    return check_status(
        CORDON_LATE(fwpuclnt, FwpmFilterAdd0)(session.get(), &entry, nullptr, nullptr),
        "add the WFP filter", filter.text());
  }

  Result<> remove_filter(const Digest& key) override {
    CORDON_ASSIGN(const Session session, open_session());
    const GUID guid = guid_of(key);
    return check_status(CORDON_LATE(fwpuclnt, FwpmFilterDeleteByKey0)(session.get(), &guid),
                        "remove a WFP filter");
  }
};

}  // namespace

FilterEngine& host_filter_engine() {
  static Wfp engine;
  return engine;
}

}  // namespace cordon::windows::setup
