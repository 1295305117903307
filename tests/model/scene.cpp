#include "model/scene.h"

#include <algorithm>
#include <random>

#include "windows/apply/read_groups.h"

namespace cordon::windows::model {
namespace {

Host host_in(const Path& cwd) {
  return {Environment(PathStyle::windows), cwd, {}, at("C:/Users/me")};
}

class Director {
 public:
  Director(unsigned seed, Scene& scene) : random_(seed), world_(scene.world) {}

  size_t below(size_t limit) { return random_() % limit; }
  bool one_in(size_t count) { return below(count) == 0; }
  template <class T>
  T any(const std::vector<T>& items) {
    return items[below(items.size())];
  }

  void build_tree() {
    for (const char* top : {"C:/Users/me/src", "C:/work", "D:/lab"}) {
      world_.make(at(top), FileKind::folder);
      folders_.push_back(at(top));
    }
    for (int i = 0; i < 30; ++i) add_object(true);
  }

  void add_object(bool may_be_odd) {
    const Path path =
        any(folders_).child(any<std::string>({"a", "b", "c", "\u00e9", ".git", "x.env"}));
    if (world_.find(path)) return;
    if (may_be_odd && one_in(12)) {
      world_.make(path, FileKind::link).target = any(folders_);
      named_.push_back(path);
      return;
    }
    if (may_be_odd && !files_.empty() && one_in(15)) {
      const Path other = any(files_);
      if (other.text()[0] == path.text()[0]) world_.hard_link(other, path);
      return;
    }
    const bool is_folder = !path.name().ends_with(".env") && !one_in(3);
    world_.make(path, is_folder ? FileKind::folder : FileKind::file);
    (is_folder ? folders_ : files_).push_back(path);
    named_.push_back(path);
    if (may_be_odd) make_odd(path, is_folder);
  }

  Request request(Mode mode) {
    Request request{any(folders_).text(), mode};
    if (one_in(15)) request.workspace = "C:/Users/me";
    if (one_in(8)) request.profile = ":read-only";
    if (mode == Mode::elevated && one_in(3)) request.profile = "listed";
    for (size_t count = below(5); count > 0; --count) {
      Path path = any(named_);
      for (int tries = 0; tries < 5 && !at(request.workspace).contains(path); ++tries)
        path = any(named_);
      // To name a file is to name all its hard links, on any backend.
      if (world_.find(path)->names > 1) continue;
      if (one_in(3)) {
        request.write.push_back(path.text());
        continue;
      }
      if (one_in(4)) path = path.join(one_in(2) ? "new" : "new/deeper").value();
      (mode == Mode::elevated && one_in(2) ? request.deny : request.read).push_back(path.text());
    }
    if (mode == Mode::elevated && one_in(5))
      request.deny.push_back(request.workspace + "/**/*.env");
    if (one_in(10)) request.read.emplace_back("~/.ssh");
    return request;
  }

  Path any_folder() { return any(folders_); }

 private:
  void make_odd(const Path& path, bool is_folder) {
    const std::uint8_t flags = is_folder ? inherit::all : 0;
    switch (below(24)) {
      case 0:
      case 1:
        return world_.add_ace(path,
                              {AceType::allow, flags, rights::full_control, sids::everyone()});
      case 2:
        return world_.add_ace(path, {AceType::allow, flags, rights::full_control, the_user()});
      case 3:
      case 4:  // Inheritance off.
        return world_.edit(path, [&](Descriptor& descriptor) {
          descriptor.dacl = Acl{{AceType::allow, flags, rights::full_control, the_user()}};
          descriptor.control |= Descriptor::dacl_protected;
        });
      case 5:  // Moved in from elsewhere.
        return world_.edit(path, [&, from = any(folders_)](Descriptor& descriptor) {
          descriptor = inherited_from(world_.find(from)->untouched, the_user(), is_folder);
        });
      case 6:  // As OneDrive does.
        if (is_folder)
          world_.add_ace(path,
                         {AceType::deny, inherit::folders, rights::delete_child, sids::everyone()});
        return;
      case 7:
        return world_.edit(
            path, [](Descriptor& descriptor) { descriptor.owner = sids::administrators(); });
      default:
        return;
    }
  }

  std::mt19937 random_;
  World& world_;
  std::vector<Path> folders_;
  std::vector<Path> files_;
  std::vector<Path> named_;
};

bool is_fair_refusal(const Error& error) {
  return error.message.contains("you lack WRITE_DAC") || error.message.contains("read groups") ||
         error.message.contains("link");
}

}  // namespace

Token token_from(const TokenPlan& plan, Token base) {
  for (const Sid& sid : plan.deny_only) {
    base.enabled.erase(sid);
    base.deny_only.insert(sid);
  }
  base.restricting = {plan.restricting.begin(), plan.restricting.end()};
  base.integrity = plan.integrity.value_or(base.integrity);
  return base;
}

Token account_token(const SandboxAccounts& accounts) {
  Token token{{accounts.account, accounts.group, accounts.profile_group, local_binding_group(),
               the_logon(), sids::everyone(), sids::users(), sids::authenticated_users()}};
  token.enabled.insert(accounts.read_groups.begin(), accounts.read_groups.end());
  return token;
}

Result<Ledger> Scene::ledger(Notify notify) {
  CORDON_ASSIGN(const StateFolders state, find_state_folders(host_in(at("C:/")), world));
  return Ledger::open(world, state, the_user(), std::move(notify));
}

Result<Policy> Scene::resolve(const Request& request) {
  PolicyRequest asked{.profile = request.profile};
  if (request.profile == "listed") {
    asked.config_file = "C:/Windows/listed.toml";
    world.make(at(*asked.config_file), FileKind::file).content =
        "[permissions.listed.filesystem]\n':minimal' = 'read'\n':workspace_roots' = 'write'\n";
  }
  asked.workspaces = {request.workspace};
  asked.read = request.read;
  asked.write = request.write;
  asked.deny = request.deny;
  asked.allow_commit = request.allow_commit;
  CORDON_ASSIGN(const Path cwd, Path::parse(request.workspace, PathStyle::windows));
  CORDON_ASSIGN(Policy policy, resolve_policy(asked, host_in(cwd), world));
  policy.windows.low_integrity = request.mode != Mode::unlabelled;
  return policy;
}

Result<Launch*> Scene::start(const Request& request) {
  Launch launch;
  launch.mode = request.mode;
  CORDON_ASSIGN(launch.policy, resolve(request));
  CORDON_ASSIGN(Ledger books,
                ledger([&](std::string_view text) { launch.notices.emplace_back(text); }));
  const Capabilities& capabilities = books.capabilities();
  const bool elevated = request.mode == Mode::elevated;
  CORDON_ASSIGN(launch.plan,
                elevated ? plan_elevated(launch.policy, world, capabilities, {the_user(), accounts})
                         : plan_unelevated(launch.policy, world, capabilities));
  CORDON_TRY(books.narrow(launch.plan));
  Ledger::Options options;
  Sid leased;
  if (elevated) {
    CORDON_ASSIGN(ReadLease lease,
                  lease_read_group(launch.policy, accounts, books.journal(), launch.plan));
    leased = lease.group;
    options.retire = std::move(lease.retire);
    launch.denied_by_others = std::move(lease.stricter);
  }
  if (tamper) tamper(launch.plan);
  CORDON_ASSIGN(launch.sid, books.new_launch());
  CORDON_TRY(books.apply(launch.plan, launch.sid, options));
  world.live.insert(launch.sid);

  const Identity caller{the_user(), the_logon()};
  std::vector<Sid> restricting = launch.plan.restricting(capabilities);
  if (elevated) {
    launch.command =
        plan_command(launch.policy, caller, accounts, local_binding_group(),
                     {launch.sid, restricting, leased, groups_used(launch.plan, accounts)});
    launch.token = token_from(launch.command.token, account_token(accounts));
    // While they run at once, what one launch denies is denied to all.
    for (Launch& other : live) {
      for (const auto& [path, rule] : launch.policy.rules) {
        if (rule.access == Access::deny) other.denied_by_others.push_back(path);
      }
    }
  } else {
    launch.token = token_from(
        unelevated_token(caller, restricting, launch.policy.windows.low_integrity), user_token());
  }
  return &live.emplace_back(std::move(launch));
}

void Scene::end(const Launch* launch) {
  const Sid sid = launch->sid;
  world.live.erase(sid);
  live.remove_if([&](const Launch& other) { return other.sid == sid; });
  ledger().value().release(sid).value();
}

void Scene::end_all() {
  while (!live.empty()) end(&live.front());
}

Result<std::vector<Step>> Scene::clean(const std::optional<Path>& below, bool dry_run) {
  CORDON_ASSIGN(Ledger books, ledger());
  return books.clean(below, dry_run);
}

std::vector<std::string> play(unsigned seed, Scene& scene, const std::vector<Mode>& modes,
                              Tally& tally) {
  Director director(seed, scene);
  director.build_tree();
  for (int step = 0; step < 8; ++step) {
    const Result<Launch*> started = scene.start(director.request(director.any(modes)));
    ++(started ? tally.launches : tally.refusals);
    if (!started && !is_fair_refusal(started.error())) return {started.error().message};
    if (director.one_in(4)) {
      const auto cleaned =
          scene.clean(director.one_in(2) ? std::optional(director.any_folder()) : std::nullopt);
      if (!cleaned && !is_fair_refusal(cleaned.error())) return {cleaned.error().message};
    }
    director.add_object(false);
    for (const Launch& launch : scene.live) {
      tally.paths += scene.world.objects.size();
      if (auto found = disagreements(scene, launch); !found.empty()) return found;
    }
    while (!scene.live.empty() && !director.one_in(2)) scene.end(&scene.live.front());
  }
  scene.end_all();
  if (const auto cleaned = scene.clean(); !cleaned) return {cleaned.error().message};
  std::vector<std::string> left;
  for (const Path& path : scene.world.touched()) left.push_back(fmt::format("clean left {}", path));
  return left;
}

}  // namespace cordon::windows::model
