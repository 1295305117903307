// The MXC request and plan, on a Windows disk in memory, and the choice of a backend.

#include <gtest/gtest.h>
#include <mxc_generated.h>

#include <random>

#include "model/scene.h"
#include "policy/config.h"
#include "sandbox/backend_choice.h"
#include "windows/plan/mxc_advice.h"
#include "windows/plan/mxc_plan.h"

namespace cordon::windows {
namespace {

using model::at;
using Words = std::vector<std::string>;

const psec::Request& verified(const std::string& bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  if (!psec::VerifyRequestBuffer(verifier)) throw std::runtime_error("the verifier rejects it");
  return *psec::GetRequest(bytes.data());
}

Words words(const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::String>>* list) {
  Words found;
  for (unsigned i = 0; list != nullptr && i < list->size(); ++i)
    found.push_back(list->Get(i)->str());
  return found;
}

// Made by flatc 2.0.8 from Microsoft's schema 1.1.
std::string test_vector() {
  const std::string hex =
      "200000005053454300001600280004000800000020000c001000140018001c00160000000100010058010000"
      "40010000240100000c0100001c000000f4000000de030000000000000c0010000000040008000c000c000000"
      "38000000180000000c000000080008000000070008000000000000010c0000004d58432d4c6f6f706261636b"
      "00000000080008000000040008000000040000000100000004000000ccffffff280000000400000001000000"
      "1000000000000a000c00070008000a000a00000000000001380c390c010000000c00000008000c0004000800"
      "0800000034000000040000000100000004000000e4ffffff0000002004000000090000003132372e302e302e"
      "3200000008000c0008000700080000000000000804000000090000003132372e302e302e3000000001000000"
      "0400000003000000433a5c00010000000400000004000000433a5c7300000000010000000400000009000000"
      "433a5c775c2e676974000000010000000400000004000000433a5c77000000001b0000007265676973747279"
      "526561642c696e7465726e6574436c69656e7400";
  std::string bytes;
  for (size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

TEST(MxcSchema, DecodesWhatMicrosoftsSchemaEncoded) {
  const std::string bytes = test_vector();
  ASSERT_EQ(bytes.size(), 416U);
  const psec::Request& request = verified(bytes);
  EXPECT_EQ(request.version()->major(), 1);
  EXPECT_EQ(request.version()->minor(), 1);
  EXPECT_EQ(request.capabilities()->str(), "registryRead,internetClient");
  EXPECT_FALSE(request.disallow_win32k_system_calls());
  EXPECT_EQ(request.ui_restrictions(), 990U);
  EXPECT_EQ(words(request.fs_read_write()), Words{R"(C:\w)"});
  EXPECT_EQ(words(request.fs_read_only()), Words{R"(C:\w\.git)"});
  EXPECT_EQ(words(request.fs_deny()), Words{R"(C:\s)"});
  EXPECT_EQ(words(request.fs_enumerate()), Words{R"(C:\)"});

  const psec::Network& network = *request.network_policy();
  EXPECT_EQ(network.proxy(), nullptr);
  EXPECT_EQ(network.allowed_appcontainer_peer()->str(), "MXC-Loopback");
  EXPECT_EQ(network.ingress()->default_action(), psec::Action::deny);
  EXPECT_EQ(network.ingress()->host_loopback(), psec::Action::allow);
  EXPECT_EQ(network.egress()->default_action(), psec::Action::deny);
  EXPECT_EQ(network.egress()->deny(), nullptr);
  ASSERT_EQ(network.egress()->allow()->size(), 1U);
  const psec::Rule& rule = *network.egress()->allow()->Get(0);
  const psec::Destination& destination = *rule.destinations()->Get(0);
  EXPECT_EQ(destination.subnet()->address()->str(), "127.0.0.0");
  EXPECT_EQ(destination.subnet()->prefix_length(), 8);
  EXPECT_EQ(destination.except()->Get(0)->address()->str(), "127.0.0.2");
  EXPECT_EQ(destination.except()->Get(0)->prefix_length(), 32);
  const psec::Port& port = *rule.ports()->Get(0);
  EXPECT_EQ(port.protocol(), psec::Protocol::tcp);
  EXPECT_EQ(port.port(), 3128);
  EXPECT_EQ(port.end_port(), 3129);

  EXPECT_THROW(verified(bytes.substr(0, 400)), std::runtime_error);
}

// MXC's documented path rules, applied to the bytes that Windows would get.
class Judge {
 public:
  explicit Judge(const MxcRequest& planned) {
    const std::string bytes = planned.bytes();
    const psec::Request& request = verified(bytes);
    for (const auto& [list, access] : {std::pair(request.fs_deny(), Access::deny),
                                       std::pair(request.fs_read_only(), Access::read),
                                       std::pair(request.fs_read_write(), Access::write)}) {
      for (const std::string& path : words(list)) {
        EXPECT_TRUE(listed.emplace(at(path), access).second) << path << " is listed twice";
      }
    }
  }

  Access operator()(const Path& path) const {
    for (Path above = path;; above = above.parent()) {
      const auto found = listed.find(above);
      if (found != listed.end() &&
          (found->second != Access::write || !above.is_root() || above == path)) {
        return found->second;
      }
      if (above.is_root()) return Access::deny;
    }
  }
  Access operator()(const char* path) const { return (*this)(at(path)); }

  std::map<Path, Access> listed;
};

class MxcPlans : public testing::Test {
 protected:
  MxcPlans() { make("C:/work/app/src/main.c"); }

  void make(std::string_view file) { scene.world.make(at(file), FileKind::file); }

  Result<MxcPlan> plan() {
    CORDON_ASSIGN(policy, scene.resolve(request));
    if (adjust) adjust(policy);
    return plan_mxc(policy, scene.world, system);
  }

  std::string refusal() {
    const auto planned = plan();
    return planned ? "" : planned.error().message;
  }

  model::Scene scene;
  model::Request request{"C:/work/app"};
  MxcSystem system{.drives = {at("C:/"), at("D:/")}};
  std::function<void(Policy&)> adjust;
  Policy policy;
};

#define EXPECT_SAYS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, std::string(part), text)

TEST_F(MxcPlans, TheDefaultPolicy) {
  const MxcPlan planned = plan().value();
  const Judge access(planned.request);
  EXPECT_EQ(access("C:/work/app/src/main.c"), Access::write);
  EXPECT_EQ(access(policy.temp), Access::write);
  EXPECT_EQ(access("C:/work/app/.git/hooks"), Access::read);
  EXPECT_EQ(access("D:/anything"), Access::read);
  EXPECT_EQ(access("C:/Users/me/.ssh/id"), Access::deny);
  EXPECT_EQ(access(policy.state.secrets), Access::deny);
  // Its folder is missing too, and may be made while the command runs.
  EXPECT_EQ(access("C:/Users/me/.cargo/credentials"), Access::deny);
  EXPECT_TRUE(planned.files.placeholders.contains(at("C:/work/app/.git")));
  EXPECT_TRUE(planned.files.entries.empty());
}

TEST_F(MxcPlans, AWritableVolumeRootIsGrantedChildByChild) {
  make("D:/lab/file");
  scene.world.make(at("D:/keys"), FileKind::link).target = at("C:/Users/me/Documents");
  request.workspace = "D:/";
  const MxcPlan planned = plan().value();
  const Judge access(planned.request);
  EXPECT_EQ(access("D:/lab/file"), Access::write);
  EXPECT_EQ(access("D:/.git"), Access::read);
  EXPECT_FALSE(access.listed.contains(at("D:/keys")));
  EXPECT_SAYS(planned.files.report.rules.at(at("D:/")).note, "child by child");
}

TEST_F(MxcPlans, ASubstDriveIsNotListed) {
  scene.world.drives[at("S:/")] = at("C:/work/app");
  system.drives.push_back(at("S:/"));
  const std::set<Path> roots = plan().value().request.read_only;
  EXPECT_TRUE(roots.contains(at("D:/")));
  EXPECT_FALSE(roots.contains(at("S:/")));
}

TEST_F(MxcPlans, WithoutADenyListOnlyAPolicyThatNeedsNoneRuns) {
  system.deny = false;
  EXPECT_SAYS(refusal(), "has no deny list");
  request.profile = "listed";
  EXPECT_EQ(refusal(), "");
  // What is not listed may still be open to every container.
  request.deny = {"D:/lab"};
  EXPECT_SAYS(refusal(), R"(needs one for D:\lab (--deny D:/lab))");
}

TEST_F(MxcPlans, AncestorsAreListedOnlyWhenAsked) {
  request.profile = "listed";
  const MxcPlan closed = plan().value();
  EXPECT_TRUE(closed.request.enumerate.empty());
  EXPECT_FALSE(closed.files.report.everything.enforced);
  EXPECT_SAYS(closed.files.report.notes.at(0), "mxc_list_names");

  adjust = [](Policy& asked) { asked.windows.mxc_list_names = true; };
  const std::string bytes = plan().value().request.bytes();
  EXPECT_EQ(words(verified(bytes).fs_enumerate()), Words{R"(C:\)"});
  EXPECT_EQ(verified(bytes).version()->minor(), 1);
  system.enumerate = false;
  EXPECT_SAYS(refusal(), "cannot list without reading");
  request.profile = ":workspace";
  EXPECT_TRUE(plan().value().request.enumerate.empty());
}

TEST_F(MxcPlans, WhatCannotBeHeldIsRefused) {
  make("D:/lab/secret");
  request.deny = {"D:/lab/secret"};
  ASSERT_EQ(refusal(), "");
  scene.world.volumes_without_acls.insert(at("D:/"));
  EXPECT_SAYS(refusal(), "volume without ACLs");

  request.deny = {"C:/work/app/**/*.env"};
  make("C:/work/app/\u00e9.env");
  ASSERT_EQ(refusal(), "");
  make("C:/work/app/\ufffd.env");
  EXPECT_SAYS(refusal(), "cannot be given the name");

  request.deny = {};
  scene.world.make(at("C:/work/app/.git"), FileKind::link).target = at("C:/work/app/src");
  EXPECT_SAYS(refusal(), R"(redirecting the link C:\work\app\.git)");
}

TEST_F(MxcPlans, ARuleOnAFileWithAnotherNameIsAdvisory) {
  const Path file = at("C:/work/app/src/main.c");
  request.deny = {file.text()};
  EXPECT_FALSE(plan().value().files.report.rules.contains(file));
  scene.world.hard_link(file, at("C:/work/twin"));
  EXPECT_FALSE(plan().value().files.report.rules.at(file).enforced);
}

TEST_F(MxcPlans, TheNetworkOffOnAndProxied) {
  std::string bytes;
  std::optional<bool> binding = true;
  const auto network_for = [&](Network network) -> const psec::Network& {
    adjust = [&, network](Policy& asked) {
      asked.network = network;
      asked.local_binding = binding;
    };
    MxcRequest planned = plan().value().request;
    planned.proxy_port = 50123;
    bytes = planned.bytes();
    return *verified(bytes).network_policy();
  };
  const auto header = [&] {
    const psec::Request& sent = verified(bytes);
    return fmt::format("1.{} {:#x} {}", sent.version()->minor(), sent.ui_restrictions(),
                       sent.capabilities()->str());
  };

  const psec::Network& off = network_for(Network::off);
  EXPECT_EQ(header(), "1.0 0x3de registryRead");
  EXPECT_EQ(off.egress()->default_action(), psec::Action::deny);
  EXPECT_FALSE(off.egress()->allow() || off.ingress() || off.allowed_appcontainer_peer());

  const psec::Network& on = network_for(Network::on);
  EXPECT_EQ(header(), "1.1 0x3de registryRead,internetClient,privateNetworkClientServer");
  EXPECT_EQ(on.egress()->default_action(), psec::Action::allow);
  EXPECT_EQ(on.ingress()->host_loopback(), psec::Action::allow);
  system.ingress = false;
  EXPECT_EQ(network_for(Network::on).ingress(), nullptr);
  EXPECT_EQ(header(),
            "1.0 0x3de registryRead,internetClient,privateNetworkClientServer,networkLoopback");

  const psec::Network& proxied = network_for(Network::proxy);
  EXPECT_EQ(header(), "1.0 0x3de registryRead,privateNetworkClientServer,networkLoopback");
  EXPECT_EQ(proxied.proxy()->url()->str(), "http://127.0.0.1:50123");
  EXPECT_EQ(proxied.allowed_appcontainer_peer()->str(), "MXC-Loopback");
  EXPECT_FALSE(proxied.egress() || proxied.ingress());
  EXPECT_FALSE(plan().value().files.report.network.enforced);
  binding = false;
  EXPECT_SAYS(refusal(), "allow_local_binding = true");
  binding.reset();
  EXPECT_SAYS(refusal(), "allow_local_binding = true");
  system.proxy = false;
  EXPECT_SAYS(refusal(), "cannot hold a command to the proxy");
}

TEST_F(MxcPlans, TenThousandRulesTakeLinearTime) {
  const auto seconds_for = [&](size_t count) {
    while (request.deny.size() < count) {
      request.deny.push_back(fmt::format("C:/work/app/d{}/key", request.deny.size()));
      make(request.deny.back());
    }
    policy = scene.resolve(request).value();
    const std::clock_t start = std::clock();
    const std::string bytes = plan_mxc(policy, scene.world, system).value().request.bytes();
    EXPECT_GT(verified(bytes).fs_deny()->size(), count);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  const double few = seconds_for(1000);
  const double many = seconds_for(10'000);
  fmt::print("1,000 rules in {:.3f} s, and 10,000 in {:.3f} s.\n", few, many);
  // A virtual machine counts a pause as processor time.
  EXPECT_TRUE(many < few * 40 || seconds_for(10'000) < few * 40);
}

TEST_F(MxcPlans, ProgramsThatAreKnownNotToStartAreNamed) {
  make("C:/Git/usr/bin/msys-2.0.dll");
  make("C:/cygwin/bin/cygwin1.dll");
  const auto trouble = [&](const char* program) {
    return known_mxc_trouble(at(program), scene.world).value_or("");
  };
  EXPECT_SAYS(trouble("C:/Git/bin/bash.exe"), "Git Bash");
  EXPECT_SAYS(trouble("C:/Git/usr/bin/ls.exe"), "MSYS2");
  EXPECT_SAYS(trouble("C:/cygwin/bin/make.exe"), "Cygwin");
  EXPECT_SAYS(trouble("C:/Program Files/WindowsApps/x/pwsh.exe"), "Store app");
  EXPECT_EQ(trouble("C:/Git/bin/git.exe"), "");
}

// One random disk and one random policy.
class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed) {
    for (const Path& top : folders_) world().make(top, FileKind::folder);
    for (int i = 0; i < 30; ++i) {
      const Path folder = any(folders_);
      const Path path = folder.child(any(Words{"a", "B", "\u00e9", ".git", "x.env"}));
      if (exists(path)) continue;
      if (one_in(20)) {
        world().make(path, FileKind::link).target = any(folders_);
      } else if (one_in(3)) {
        world().make(path, FileKind::file);
      } else {
        world().make(path, FileKind::folder);
        folders_.push_back(path);
      }
      named_.push_back(path);
    }
  }

  Result<MxcPlan> plan() {
    model::Request request{one_in(8) ? any(Words{"C:/Users/me", "C:/", "D:/"})
                                     : folders_[random_() % 5].text()};
    request.profile = any(Words{":workspace", ":workspace", ":read-only", "listed"});
    for (auto count = random_() % 8; count > 0; --count) {
      std::string path = any(named_).text();
      if (one_in(3)) {
        request.write.push_back(path);
        continue;
      }
      if (one_in(4)) path += any(Words{"/new", "/new/deeper"});
      (one_in(2) ? request.deny : request.read).push_back(path);
    }
    if (one_in(4)) request.deny.push_back(any(folders_).text() + "/**/*.env");
    CORDON_ASSIGN(policy_, scene_.resolve(request));
    CORDON_ASSIGN(MxcPlan planned, plan_mxc(policy_, world(), {.drives = {at("C:/"), at("D:/")}}));
    world().make(policy_.temp, FileKind::folder);
    for (const Path& path : planned.files.placeholders) world().make(path, FileKind::folder);
    return planned;
  }

  // The first way in which `planned` departs from the policy beyond what its report admits.
  std::string fault_of(const MxcPlan& planned) {
    const Judge judge(planned.request);
    for (const auto& [path, access] : judge.listed) {
      if (world().resolve(path).value().path != path) return "a link is listed: " + path.text();
      if (!exists(access == Access::deny ? path.parent() : path)) return "missing: " + path.text();
    }
    for (const auto& [path, object] : world().objects) {
      if (object->kind == FileKind::link) continue;
      for (const Path& asked : {path, path.child("unmade")}) {
        if (asked != path && object->kind != FileKind::folder) continue;
        ++paths;
        const Rule& rule = policy_.decide(asked);
        const Access given = judge(asked);
        const bool admitted = planned.files.report.rules.contains(rule.path) &&
                              given == Access::read && rule.access == Access::write;
        if (given != rule.access && !admitted) {
          return fmt::format("{}: {} for {}", asked, name_of(given), name_of(rule.access));
        }
      }
    }
    return way_round(planned, judge);
  }

  size_t paths = 0;

 private:
  // A restriction is lost if its path can be made, or a folder above it renamed.
  std::string way_round(const MxcPlan& planned, const Judge& judge) {
    std::set<Path> pinned;
    for (const Target& target : planned.pinned) pinned.insert(target.path);
    for (const auto& [path, rule] : policy_.rules) {
      if (rule.access == Access::write) continue;
      Path nearest = path;
      while (!exists(nearest)) nearest = nearest.parent();
      if (judge(nearest) == Access::write && world().find(nearest)->kind == FileKind::folder) {
        return "can be made: " + path.text();
      }
      for (Path above = nearest; !above.is_root(); above = above.parent()) {
        if (judge(above) == Access::write && !pinned.contains(above)) {
          return "can be renamed: " + above.text();
        }
      }
    }
    return "";
  }

  model::World& world() { return scene_.world; }
  bool exists(const Path& path) { return world().find(path) != nullptr; }
  bool one_in(unsigned count) { return random_() % count == 0; }
  template <class T>
  T any(const std::vector<T>& items) {
    return items[random_() % items.size()];
  }

  std::mt19937 random_;
  model::Scene scene_;
  Policy policy_;
  std::vector<Path> folders_{at("C:/Users/me/src"), at("C:/work"), at("C:/work/a"), at("D:/lab"),
                             at("D:/lab/a")};
  std::vector<Path> named_ = folders_;
};

TEST(MxcProperty, RequestsAgreeWithThePolicy) {
  size_t planned = 0;
  size_t paths = 0;
  constexpr unsigned seeds = 1500;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Trial trial(seed);
    const auto plan = trial.plan();
    if (!plan) {
      ASSERT_TRUE(plan.error().message.contains("link")) << seed << ": " << plan.error().message;
      continue;
    }
    ASSERT_EQ(trial.fault_of(*plan), "") << "seed " << seed;
    ++planned;
    paths += trial.paths;
  }
  fmt::print("{} of {} policies were planned, and {} paths judged.\n", planned, seeds, paths);
  EXPECT_GT(planned, seeds * 3 / 4);
}

TEST(MxcProperty, NoticesEachPartThatIsLeftOut) {
  const std::function<void(MxcPlan&)> damages[] = {
      [](MxcPlan& plan) { plan.request.deny.clear(); },
      [](MxcPlan& plan) { plan.request.read_only.clear(); },
      [](MxcPlan& plan) { plan.request.read_write.clear(); },
      [](MxcPlan& plan) { plan.pinned.clear(); }};
  for (const auto& damage : damages) {
    size_t noticed = 0;
    for (unsigned seed = 0; seed < 20; ++seed) {
      Trial trial(seed);
      auto plan = trial.plan();
      if (!plan) continue;
      damage(*plan);
      if (!trial.fault_of(*plan).empty()) ++noticed;
    }
    EXPECT_GT(noticed, 5U);
  }
}

struct Case {
  const char* flag;
  std::string config;
  std::string machine;  // Any of `set-up`, `mxc`, `race` and `linux`.
  const char* taken;    // Empty for a refusal.
  const char* says;     // A part of the reasons, or of the refusal.
};

TEST(BackendChoice, FollowsTheTable) {
  const auto mode = [](const char* name) { return fmt::format("windows.sandbox = '{}'\n", name); };
  const std::string old_key = "features.experimental_windows_sandbox = true\n";
  const std::string new_key = "features.elevated_windows_sandbox = true\n";
  const std::string prefer = "features.prefer_mxc = true\n";
  const std::string forbid = "windows.allow_mxc = false\n";
  const Case cases[] = {
      // The flag, then `windows.sandbox`, then the elevated key, then the older one.
      {"unelevated", mode("elevated") + new_key, "set-up mxc", "unelevated", "--backend names it"},
      {"mxc", mode("elevated"), "set-up", "mxc", "elevated: --backend names mxc"},
      {"elevated", mode("mxc") + prefer, "mxc", "elevated", "--backend names it"},
      {"auto", mode("unelevated") + new_key, "set-up", "unelevated", "the config names it"},
      {"auto", mode("elevated") + old_key, "", "elevated", "the config names it"},
      {"auto", mode("mxc") + new_key + old_key, "set-up", "mxc", "the config names it"},
      {"auto", mode("elevated") + prefer, "mxc", "elevated", "mxc: the config names elevated"},
      {"auto", old_key + new_key, "", "elevated", "the config names it"},
      {"auto", new_key, "mxc", "elevated", "the config names it"},
      {"auto", old_key, "set-up mxc", "unelevated", "the config names it"},
      {"auto", "features.elevated_windows_sandbox = false\n" + old_key, "", "unelevated", "config"},
      // Nothing is named.
      {"auto", "", "set-up mxc", "elevated", "`features.prefer_mxc` is off"},
      {"auto", "", "set-up", "elevated", "unelevated: it is weaker"},
      {"auto", "", "mxc", "mxc", "elevated: `cordon setup` has not been run"},
      {"auto", "", "", "", "(no MXC here); run `cordon setup`"},
      {"auto", prefer, "set-up mxc", "mxc", "elevated: `features.prefer_mxc` is on"},
      {"auto", prefer, "set-up", "elevated", "mxc: no MXC here"},
      {"auto", prefer, "set-up race", "", "no MXC here"},
      {"auto", prefer, "", "", "--backend unelevated"},
      // MXC is forbidden.
      {"auto", forbid + prefer, "set-up mxc", "elevated", "allow_mxc = false"},
      {"auto", forbid, "mxc", "", "allow_mxc = false"},
      {"auto", forbid + mode("mxc"), "set-up mxc", "", "the config names mxc, but"},
      {"mxc", forbid, "mxc", "", "--backend names mxc, but"},
      // The other system.
      {"linux", "", "set-up mxc", "", "needs Linux"},
      {"auto", mode("mxc") + prefer, "linux", "linux", "mxc: it needs Windows"},
      {"mxc", "", "linux", "mxc", "linux: --backend names mxc"}};
  for (const Case& one : cases) {
    SCOPED_TRACE(fmt::format("--backend {} on [{}] with\n{}", one.flag, one.machine, one.config));
    const auto has = [&](const char* word) { return one.machine.contains(word); };
    const BackendFacts facts{has("linux") ? PathStyle::posix : PathStyle::windows,
                             [&] { return has("set-up"); },
                             [&]() -> Result<> {
                               if (has("mxc")) return {};
                               return with_kind(has("race") ? ErrorKind::stale : ErrorKind::refused,
                                                fail("no MXC here"));
                             }};
    const Config config = parse_config(one.config, at("C:/config.toml")).value();
    const auto choice = choose_backend(backend_named(one.flag), config.windows, facts);
    EXPECT_STREQ(choice ? name_of(choice->backend) : "", one.taken);
    std::string said = choice ? "" : choice.error().message;
    if (choice) {
      EXPECT_EQ(choice->verdicts.size(), 4U);
      for (const auto& [backend, reason] : choice->verdicts) {
        EXPECT_NE(reason, "");
        said += fmt::format("{}: {}\n", name_of(backend), reason);
      }
    }
    EXPECT_SAYS(said, one.says);
  }
}

}  // namespace
}  // namespace cordon::windows
