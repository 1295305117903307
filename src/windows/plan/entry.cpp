#include "windows/plan/entry.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "base/text.h"

namespace cordon::windows {
namespace {

struct Traits {
  std::string_view name;
  AceType type;
  std::uint8_t flags;
  Mask mask;
  std::string_view explanation;
};

// Every open asks for these, so no deny may hold them.
constexpr Mask harmless = rights::read_attributes | rights::read_control | rights::synchronize;

// In the order of `Purpose`. No grant to a command holds FILE_DELETE_CHILD, which would defeat a
// deny on a child.
constexpr std::array<Traits, 15> all_traits{{
    {"write", AceType::allow, inherit::all, rights::modify, "this rule's SID may write"},
    {"read-only", AceType::deny, inherit::all, rights::any_change,
     "this rule's SID may change nothing"},
    {"pin", AceType::deny, 0, rights::delete_self, "it cannot be renamed or deleted"},
    {"pin-link", AceType::deny, 0, rights::any_change,
     "the link cannot be removed or pointed elsewhere"},
    {"no-delete-child", AceType::deny, inherit::folders, rights::delete_child,
     "deleting needs the right on the file itself"},
    {"fence", AceType::deny, inherit::all, rights::any_change,
     "only where Everyone may write: other policies may not"},
    {"low-label", AceType::label, inherit::all, label_mask, "a Low-integrity token may write"},
    {"secret-label", AceType::label, inherit::all, label_mask, "a Low-integrity token cannot read"},
    {"account-write", AceType::allow, inherit::all,
     rights::write | rights::read_control | rights::synchronize,
     "the sandbox accounts may write, given the rule's SID"},
    {"user-control", AceType::allow, inherit::all, rights::full_control,
     "you keep full control of what the command makes"},
    {"owner-limit", AceType::allow, inherit::all, rights::read_control,
     "owning a file gives no right to change its ACL"},
    {"read", AceType::allow, inherit::all, rights::read_and_execute, "this group may read"},
    {"profile-read", AceType::allow, inherit::all, rights::read_and_execute,
     "launches that read the profile may read"},
    {"traverse", AceType::allow, 0, harmless, "this group may see that the folder exists"},
    {"hide", AceType::deny, inherit::all, rights::full_control & ~harmless,
     "no command may read or change it"},
}};

const Traits& traits_of(Purpose purpose) { return all_traits.at(std::to_underlying(purpose)); }

}  // namespace

std::string_view name_of(Purpose purpose) { return traits_of(purpose).name; }

std::string_view explanation_of(Purpose purpose) { return traits_of(purpose).explanation; }

std::optional<Purpose> purpose_named(std::string_view name) {
  const auto found = std::ranges::find(all_traits, name, &Traits::name);
  if (found == all_traits.end()) return std::nullopt;
  return static_cast<Purpose>(found - all_traits.begin());
}

Ace Entry::ace() const {
  const Traits& traits = traits_of(purpose);
  return {traits.type, traits.flags, traits.mask, trustee};
}

bool Entry::is_required() const {
  return purpose == Purpose::read_only || purpose == Purpose::pin || purpose == Purpose::pin_link ||
         purpose == Purpose::secret_label || purpose == Purpose::hide;
}

bool Entry::widens() const {
  return traits_of(purpose).type == AceType::allow || purpose == Purpose::low_label;
}

bool Entry::needs_tag() const {
  return purpose == Purpose::user_control || purpose == Purpose::owner_limit ||
         trustee == sids::everyone();
}

std::strong_ordering operator<=>(const Entry& a, const Entry& b) {
  return std::tie(a.path, a.purpose, a.trustee, a.id.volume, a.id.file) <=>
         std::tie(b.path, b.purpose, b.trustee, b.id.volume, b.id.file);
}

bool is_registry_hive(const Path& file) {
  const std::string name = fold_case(file.name());
  return name.starts_with("NTUSER.") || name.starts_with("USRCLASS.DAT");
}

}  // namespace cordon::windows
