#include "windows/setup/provision.h"

#include "windows/setup/logon_errors.h"

namespace cordon::windows::setup {
namespace {

using Kind = Item::Kind;
using Found = std::optional<Accounts::Entry>;

class Provisioner {
 public:
  Provisioner(const SetupMachine& machine, SetupPlan plan, SetupJournal journal)
      : machine_(machine),
        plan_(std::move(plan)),
        names_(plan_.user),
        key_(record_key(plan_.user)),
        journal_(std::move(journal)) {}

  Outcome run() {
    CORDON_TRY(refuse_strangers());
    CORDON_TRY(machine_.registry.make_key(key_, record_access(plan_.user)));
    journal_.proxy_ports = plan_.proxy_ports;
    CORDON_TRY(store(journal_value, encode(journal_)));
    if (plan_.service) CORDON_TRY(ensure_service());
    Installation made{
        .user = plan_.user, .executable = plan_.executable(), .proxy_ports = plan_.proxy_ports};
    CORDON_TRY(ensure_runner());
    CORDON_ASSIGN(made.group, ensure_group(names_.group));
    CORDON_ASSIGN(made.profile_group, ensure_group(names_.profile_group));
    CORDON_ASSIGN(made.local_binding_group, ensure_group(names_.local_binding_group));
    for (const std::string& name : names_.read_groups) {
      CORDON_ASSIGN(made.read_groups.emplace_back(), ensure_group(name));
    }
    CORDON_TRY(ensure_sign_in_keys());
    CORDON_ASSIGN(made.offline, ensure_account(Account::offline));
    CORDON_ASSIGN(made.online, ensure_account(Account::online));
    const NetworkPlan network = plan_network(
        made.offline, {names_.local_binding_group, made.local_binding_group}, plan_.proxy_ports);
    CORDON_TRY(ensure_filters(network.filters));
    CORDON_TRY(ensure_rules(network.rules));
    CORDON_TRY(ensure_marker(std::move(made)));
    return std::move(steps_);
  }

 private:
  Result<> refuse_strangers() {
    const auto check = [&](const std::string& name, const Result<Found>& found) -> Result<> {
      CORDON_ASSIGN(const Found entry, Result<Found>(found));
      if (!entry || entry->comment == names_.mark) return {};
      return fail("{} exists, and setup did not make it for this user; rename or remove it", name);
    };
    for (const std::string& name : names_.groups()) {
      CORDON_TRY(check(name, machine_.accounts.find_group(name)));
    }
    for (const std::string& name : {names_.offline, names_.online}) {
      CORDON_TRY(check(name, machine_.accounts.find_account(name)));
    }
    return {};
  }

  Result<> store(const char* name, const std::string& text) {
    CORDON_ASSIGN(const auto stored, machine_.registry.read(key_, name));
    if (stored == text) return {};
    return machine_.registry.write(key_, name, Registry::Type::text, text);
  }

  Result<> journal(Kind kind, const std::string& name) {
    if (!journal_.items.insert({kind, name}).second) return {};
    return store(journal_value, encode(journal_));
  }

  // Comes before each change that a launch depends on.
  Result<> begin(Step step) {
    steps_.push_back(std::move(step));
    if (std::exchange(marker_withdrawn_, true)) return {};
    return machine_.registry.erase(key_, marker_value);
  }

  Result<> begin_adding(Kind kind, const std::string& name) {
    CORDON_TRY(journal(kind, name));
    return begin(add_step(Item{kind, name}));
  }

  Result<> ensure_service() {
    const Path file = plan_.service_executable();
    CORDON_TRY(journal(Kind::folder, service_name));
    CORDON_TRY(journal(Kind::service, service_name));
    CORDON_ASSIGN(const bool is_current, machine_.programs.is_current_copy(file));
    if (!is_current) {
      steps_.push_back(copy_step(file));
      // Once deleted, it could not be registered again while anyone holds a handle to it.
      CORDON_TRY(machine_.programs.stop_service());
      CORDON_TRY(machine_.programs.copy_to(file));
    }
    CORDON_ASSIGN(const bool is_running, machine_.programs.is_service_running());
    if (is_running) return {};
    steps_.push_back(add_step(Item{Kind::service, service_name}));
    return machine_.programs.start_service(file);
  }

  Result<> ensure_runner() {
    CORDON_TRY(journal(Kind::folder, names_.group));
    CORDON_ASSIGN(const bool is_current, machine_.programs.is_current_copy(plan_.executable()));
    if (is_current) return {};
    CORDON_TRY(begin(copy_step(plan_.executable())));
    return machine_.programs.copy_to(plan_.executable());
  }

  static Result<Sid> kept(const std::string& name, Result<Found> found) {
    CORDON_ASSIGN(Found entry, std::move(found));
    if (!entry) return fail("this system accepted {}, and did not keep it", name);
    return std::move(entry->sid);
  }

  Result<Sid> ensure_group(const std::string& name) {
    CORDON_TRY(journal(Kind::group, name));
    CORDON_ASSIGN(const Found found, machine_.accounts.find_group(name));
    if (found) return found->sid;
    CORDON_TRY(begin_adding(Kind::group, name));
    CORDON_TRY(machine_.accounts.add_group(name, names_.mark));
    return kept(name, machine_.accounts.find_group(name));
  }

  Result<> ensure_sign_in_keys() {
    for (const char* key : sign_in_keys) {
      CORDON_ASSIGN(const bool exists, machine_.registry.has_key(key));
      if (exists) continue;
      CORDON_TRY(begin_adding(Kind::key, key));
      CORDON_TRY(machine_.registry.make_key(key, std::nullopt));
    }
    return {};
  }

  Result<> ensure_hidden(const std::string& name) {
    const std::string zero(4, '\0');
    CORDON_TRY(journal(Kind::sign_in_entry, name));
    CORDON_ASSIGN(const auto shown, machine_.registry.read(hidden_accounts_key, name));
    if (shown == zero) return {};
    CORDON_TRY(begin_adding(Kind::sign_in_entry, name));
    return machine_.registry.write(hidden_accounts_key, name, Registry::Type::number, zero);
  }

  Result<std::string> store_new_password(Account account) {
    CORDON_TRY(begin(password_step(names_.account(account))));
    CORDON_ASSIGN(const std::string digits, machine_.secrets.random());
    std::string password = "Xy7-" + digits;  // One of each class, for any complexity rule.
    CORDON_ASSIGN(const std::string blob, machine_.secrets.protect(password));
    CORDON_TRY(
        machine_.registry.write(key_, password_value(account), Registry::Type::binary, blob));
    return password;
  }

  Result<> ensure_memberships(Account account, const Sid& sid) {
    const std::string& name = names_.account(account);
    std::vector<std::string> groups = names_.groups_of(account);
    CORDON_ASSIGN(const Accounts::Name users, machine_.accounts.look_up(sids::users().text()));
    groups.push_back(users.principal.name);
    CORDON_ASSIGN(const auto joined, machine_.accounts.groups_of(name));
    std::erase_if(groups, [&](const std::string& group) { return joined.contains(group); });
    if (groups.empty()) return {};
    CORDON_TRY(begin(membership_step(name, groups)));
    for (const std::string& group : groups) CORDON_TRY(machine_.accounts.add_member(group, sid));
    return {};
  }

  // At most one logon fails, and one that succeeds follows it, which resets the lockout count.
  Result<> ensure_password(Account account) {
    const std::string& name = names_.account(account);
    CORDON_ASSIGN(const auto blob, machine_.registry.read(key_, password_value(account)));
    if (const auto stored = machine_.secrets.unprotect(blob.value_or(""))) {
      const Result<> tried = machine_.accounts.try_logon(name, *stored);
      if (tried) return {};
      if (!setup_mends(tried.error().os_code)) return explain_logon_error(name, tried.error());
    }
    CORDON_ASSIGN(const std::string password, store_new_password(account));
    CORDON_TRY(machine_.accounts.set_password(name, password));
    CORDON_TRY(machine_.accounts.make_usable(name));
    const Result<> tried = machine_.accounts.try_logon(name, password);
    if (!tried) return explain_logon_error(name, tried.error());
    return {};
  }

  Result<Principal> ensure_account(Account account) {
    const std::string& name = names_.account(account);
    CORDON_TRY(ensure_hidden(name));
    CORDON_TRY(journal(Kind::account, name));
    CORDON_ASSIGN(const Found found, machine_.accounts.find_account(name));
    if (!found) {
      CORDON_ASSIGN(const std::string password, store_new_password(account));
      CORDON_TRY(begin_adding(Kind::account, name));
      CORDON_TRY(machine_.accounts.add_account(name, password, names_.mark));
    } else if (!found->usable) {
      CORDON_TRY(begin({"enable and unlock", name, true}));
      CORDON_TRY(machine_.accounts.make_usable(name));
    }
    CORDON_ASSIGN(Sid sid, kept(name, machine_.accounts.find_account(name)));
    CORDON_TRY(ensure_memberships(account, sid));
    CORDON_TRY(ensure_password(account));
    return Principal{name, std::move(sid)};
  }

  // Old filters go last, so that a command that still runs is never without a block.
  Result<> ensure_filters(const std::vector<Filter>& filters) {
    const Digest sublayer = digest(names_.group);
    CORDON_ASSIGN(const auto present, machine_.filters.filters_in(sublayer));
    CORDON_TRY(journal(Kind::sublayer, names_.group));
    if (!present) {
      CORDON_TRY(begin_adding(Kind::sublayer, names_.group));
      CORDON_TRY(machine_.filters.add_sublayer(sublayer, names_.group));
    }
    std::set<Digest> unplanned = present.value_or(std::set<Digest>());
    for (const Filter& filter : filters) {
      if (unplanned.erase(filter.key()) > 0) continue;
      CORDON_TRY(begin(add_step(filter)));
      CORDON_TRY(machine_.filters.add_filter(sublayer, filter));
    }
    if (unplanned.empty()) return {};
    CORDON_TRY(begin({"remove", fmt::format("{} old WFP filters", unplanned.size()), true}));
    for (const Digest& key : unplanned) CORDON_TRY(machine_.filters.remove_filter(key));
    return {};
  }

  // The filters block all that these rules do, so a firewall out of our hands stops nothing.
  Result<> ensure_rules(const std::vector<FirewallRule>& rules) {
    const Result<bool> overridden = machine_.firewall.is_overridden();
    if (overridden.value_or(true)) {
      steps_.push_back(note(fmt::format(
          "{}; so no firewall rule is added, and the WFP filters alone block the network",
          overridden ? "group policy overrides local firewall rules"
                     : overridden.error().message)));
      return {};
    }
    for (const FirewallRule& rule : rules) {
      CORDON_TRY(journal(Kind::firewall_rule, rule.name));
      CORDON_ASSIGN(const bool present, machine_.firewall.has_rule(rule));
      if (present) continue;
      CORDON_TRY(begin_adding(Kind::firewall_rule, rule.name));
      CORDON_TRY(machine_.firewall.remove_rule(rule.name));
      CORDON_TRY(machine_.firewall.add_rule(rule));
    }
    return {};
  }

  Result<> ensure_marker(Installation made) {
    CORDON_ASSIGN(const auto text, machine_.registry.read(key_, marker_value));
    if (const auto stored = decode_marker(text.value_or(""))) {
      made.generation = stored->generation;
      if (made == *stored) return {};
    }
    CORDON_ASSIGN(made.generation, machine_.secrets.random());
    steps_.push_back(marker_step(plan_.user));
    return store(marker_value, encode(made));
  }

  const SetupMachine& machine_;
  SetupPlan plan_;
  Names names_;
  std::string key_;
  SetupJournal journal_;
  std::vector<Step> steps_;
  bool marker_withdrawn_ = false;
};

}  // namespace

Result<Sid> real_user(Accounts& accounts, const std::string& name_or_sid) {
  CORDON_ASSIGN(Accounts::Name found, accounts.look_up(name_or_sid));
  const auto& [name, sid] = found.principal;
  // Local and domain accounts begin S-1-5-21, and those of Entra ID S-1-12-1.
  const bool is_person = sid.text().starts_with("S-1-5-21-") || sid.text().starts_with("S-1-12-1-");
  if (!found.is_user || !is_person) {
    return fail("{} is not a user's account; name one with --user", name);
  }
  if (is_sandbox_account(name)) return fail("{} is a sandbox account, and gets no sandbox", name);
  return sid;
}

Result<Path> find_program_files(Registry& registry) {
  CORDON_ASSIGN(const auto text,
                registry.read(R"(SOFTWARE\Microsoft\Windows\CurrentVersion)", "ProgramFilesDir"));
  auto folder = Path::parse(text.value_or(""), PathStyle::windows);
  if (!folder) return in_context("the registry's ProgramFilesDir", folder.error());
  return folder;
}

Result<std::optional<SetupJournal>> load_journal(Registry& registry, const Sid& user) {
  CORDON_ASSIGN(const bool exists, registry.has_key(record_key(user)));
  if (!exists) return std::nullopt;
  CORDON_ASSIGN(const bool is_new, registry.is_empty(record_key(user)));
  if (is_new) return SetupJournal();
  CORDON_ASSIGN(const auto text, registry.read(record_key(user), journal_value));
  CORDON_ASSIGN(const auto journal, decode_journal(text.value_or("")));
  return journal ? journal : SetupJournal{.items = usual_items(user)};
}

Result<SetupPlan> plan_provision(Registry& registry, const Sid& user,
                                 const std::optional<PortRange>& proxy_ports,
                                 ServiceChange service) {
  CORDON_ASSIGN(const auto stored, load_journal(registry, user));
  const SetupJournal journal = stored.value_or(SetupJournal());
  CORDON_ASSIGN(const Path program_files, find_program_files(registry));
  const bool with_service = service == ServiceChange::add ||
                            (service == ServiceChange::keep_current && journal.has_service());
  return SetupPlan{user, program_files, proxy_ports.value_or(journal.proxy_ports), with_service};
}

Outcome provision(const SetupMachine& machine, const Sid& user,
                  const std::optional<PortRange>& proxy_ports, ServiceChange service) {
  CORDON_ASSIGN(const SetupPlan plan, plan_provision(machine.registry, user, proxy_ports, service));
  CORDON_ASSIGN(const auto journal, load_journal(machine.registry, user));
  return Provisioner(machine, plan, journal.value_or(SetupJournal())).run();
}

}  // namespace cordon::windows::setup
