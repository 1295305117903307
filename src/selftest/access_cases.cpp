#include "selftest/access_cases.h"

#include "windows/plan/entry.h"

namespace cordon::selftest {

using namespace windows;

std::vector<AccessCase> access_cases(const Sid& user) {
  using namespace rights;
  const Sid rule(5, {21, 1, 2, 3, 4});
  const Sid other_rule(5, {21, 1, 2, 3, 5});
  const Sid group = sids::authenticated_users();
  const Sid low = sids::low_integrity();
  const Sid medium = sids::medium_integrity();
  const auto allow = [](Mask mask, const Sid& sid) { return Ace{AceType::allow, 0, mask, sid}; };
  const auto deny = [](Mask mask, const Sid& sid) { return Ace{AceType::deny, 0, mask, sid}; };
  const Ace yours = allow(full_control, user);
  const Ace grant = allow(modify, rule);

  std::vector<AccessCase> cases;
  TokenPlan token{
      .restricting = {rule}, .integrity = medium, .default_dacl = dacl_admitting({user})};
  Descriptor object{user};
  const auto add = [&](const char* name, Mask wanted, bool granted) {
    cases.push_back({name, object, token, wanted, granted});
  };

  object.dacl = Acl{yours};
  add("restricting SIDs are not asked about reading", read_and_execute, true);
  add("restricting SIDs are not asked about deleting a child", delete_child, true);
  add("restricting SIDs are asked about writing", write_data, false);
  add("restricting SIDs are asked about appending", append_data, false);
  add("restricting SIDs are asked about attributes", write_attributes, false);
  add("restricting SIDs are asked about extended attributes", write_ea, false);
  add("restricting SIDs are asked about deleting", delete_self, false);
  add("restricting SIDs are asked about the owner's ACL", write_dac, false);
  add("restricting SIDs are asked about taking ownership", write_owner, false);
  object.dacl = Acl{yours, grant};
  add("a grant to a restricting SID opens writing", modify, true);
  object.dacl = Acl{yours, allow(modify, other_rule)};
  add("a grant to another rule's SID does not open it", write_data, false);
  object.dacl = Acl{grant};
  add("a restricting SID alone grants nothing", write_data, false);
  object.dacl = Acl{deny(any_change, rule), yours, grant};
  add("a deny for a restricting SID closes writing", write_data, false);
  add("a deny for a restricting SID leaves reading open", read_and_execute, true);
  object.dacl = Acl{yours, grant, deny(any_change, rule)};
  add("a deny after the grant does nothing", write_data, true);
  object.dacl = Acl{yours, {AceType::allow, inherit::all | inherit::only, modify, rule}};
  add("an inherit-only grant does nothing", write_data, false);
  object.dacl = Acl{deny(delete_child, sids::everyone()), yours};
  add("a deny for Everyone closes deleting a child", delete_child, false);

  token.restricting = {rule, user};
  object.dacl = Acl{allow(read_data, user)};
  add("an owner among the restricting SIDs may change the ACL", write_dac, true);
  object.dacl = Acl{allow(read_data, user), allow(read_control, sids::owner_rights())};
  add("OWNER RIGHTS takes the ACL from such an owner", write_dac, false);
  object.dacl = Acl{allow(modify, sids::owner_rights())};
  add("OWNER RIGHTS can grant such an owner writing", write_data, true);

  object.dacl = Acl{allow(read_data, group)};
  add("a group grants", read_data, true);
  token.deny_only = {group};
  add("a deny-only group does not grant", read_data, false);
  object.dacl = Acl{deny(read_data, group), yours};
  add("a deny-only group denies", read_data, false);
  add("a deny-only group denies only what the entry names", read_attributes, true);

  token.deny_only = {};
  token.integrity = low;
  object.dacl = Acl{yours, grant};
  add("a Low token reads what has no label", read_data, true);
  add("a Low token cannot write what has no label", write_data, false);
  add("a Low token cannot delete a child of it", delete_child, false);
  object.labels = {{AceType::label, 0, label_mask, medium}};
  add("a Low token cannot read under no-read-up", read_data, false);
  object.labels = {{AceType::label, 0, label_mask, low}};
  add("a Low token writes under a Low label", modify, true);
  object.labels = {{AceType::label, inherit::all | inherit::only, label_mask, low}};
  add("an inherit-only Low label does nothing", write_data, false);
  return cases;
}

}  // namespace cordon::selftest
