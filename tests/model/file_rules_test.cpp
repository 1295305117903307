// The Windows file rules on the model. CORDON_MODEL_SCENES sets the length of the random run.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <ctime>

#include "model/scene.h"
#include "windows/plan/describe.h"
#include "windows/setup/names.h"

namespace cordon::windows::model {
namespace {

using Lines = std::vector<std::string>;

bool mentions(const Lines& lines, std::string_view text) {
  return std::ranges::any_of(lines, [&](const std::string& line) { return line.contains(text); });
}

Ace allow(Mask mask, const Sid& trustee) { return {AceType::allow, inherit::all, mask, trustee}; }

class FileRules : public testing::Test, public Scene {
 protected:
  FileRules() {
    for (const char* path :
         {"D:/lab/app/src/main.c", "D:/lab/app/.git/config", "D:/lab/other/x.txt"}) {
      file(path);
    }
  }

  Object& file(std::string_view path) { return world.make(at(path), FileKind::file); }
  Object& folder(std::string_view path) { return world.make(at(path), FileKind::folder); }
  void give_to_administrators(std::string_view path) {
    world.edit(at(path), [](Descriptor& descriptor) { descriptor.owner = sids::administrators(); });
  }
  void turn_inheritance_off(std::string_view path) {
    world.edit(at(path), [](Descriptor& descriptor) {
      descriptor.dacl = Acl{allow(rights::full_control, the_user())};
      descriptor.control |= Descriptor::dacl_protected;
    });
  }

  // Starts a launch, and holds it to its policy.
  const Launch& run(const Request& request) {
    const Result<Launch*> launch = start(request);
    if (!launch) throw std::runtime_error(launch.error().message);
    EXPECT_EQ(disagreements(*this, **launch), Lines());
    return **launch;
  }
  std::string refusal(const Request& request) {
    const Result<Launch*> launch = start(request);
    return launch ? "it started" : launch.error().message;
  }
  bool may(const Launch& launch, std::string_view path, Mask mask) {
    return is_granted(world.objects.at(at(path))->descriptor, launch.token, mask);
  }
  bool writes(const Launch& launch, std::string_view path) {
    return may(launch, path, rights::write_data);
  }
  bool reads(const Launch& launch, std::string_view path) {
    return may(launch, path, rights::read_data);
  }
  bool is_touched(std::string_view path) {
    return std::ranges::count(world.touched(), at(path)) > 0;
  }
  void expect_clean_restores_all() {
    end_all();
    const auto cleaned = clean();
    EXPECT_TRUE(cleaned) << cleaned.error().message;
    for (const Path& path : world.touched()) ADD_FAILURE() << "clean left " << path.text();
    EXPECT_TRUE(ledger()->journal().entries.empty());
    EXPECT_TRUE(ledger()->journal().folders.empty());
  }

  const Request app{"D:/lab/app"};
  const Request elevated_app{"D:/lab/app", Mode::elevated};
};

TEST(Model, InheritsAsDocumented) {
  const Descriptor parent{
      {},
      Acl{{AceType::allow, inherit::files, 1, sids::everyone()},
          {AceType::deny, inherit::folders | inherit::one_level, 2, sids::everyone()},
          allow(rights::generic_all, creator_owner())}};
  const auto child = [&](bool is_folder) {
    return sddl(inherited_from(parent, sids::system(), is_folder).dacl.value_or(Acl()));
  };
  EXPECT_EQ(child(false), "(A;ID;0x1;;;S-1-1-0)(A;ID;0x1f01ff;;;S-1-5-18)");
  EXPECT_EQ(child(true),
            "(A;OIIOID;0x1;;;S-1-1-0)(D;ID;0x2;;;S-1-1-0)(A;ID;0x1f01ff;;;S-1-5-18)"
            "(A;OICIIOID;0x10000000;;;S-1-3-0)");
}

TEST(Descriptors, KeepUnknownAcesAndRefuseBrokenBytes) {
  const Descriptor original{
      the_user(),
      Acl{{std::bit_cast<AceType>(std::uint8_t{0x9}), 0, 1, {}, sids::users().bytes() + "artx"}}};
  const std::string bytes = original.bytes().value();
  EXPECT_EQ(Descriptor::from_bytes(bytes), original);
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(Descriptor::from_bytes(bytes.substr(0, size))) << size;
  }
  EXPECT_TRUE(acl_bytes(Acl(1800, allow(1, the_user()))));
  EXPECT_FALSE(acl_bytes(Acl(1900, allow(1, the_user()))));
}

TEST(RandomScenes, AgreeWithPolicyAndCleanUpExactly) {
  const char* chosen = std::getenv("CORDON_MODEL_SCENES");
  const unsigned long count = chosen ? std::stoul(chosen) : 150;
  const std::vector<std::vector<Mode>> mixes{
      {Mode::unelevated}, {Mode::elevated}, {Mode::unelevated, Mode::unlabelled, Mode::elevated}};
  Tally tally;
  int failures = 0;
  for (unsigned seed = 0; seed < count && failures < 5; ++seed) {
    Scene scene;
    const Lines found = play(seed, scene, mixes[seed % mixes.size()], tally);
    failures += !found.empty();
    EXPECT_TRUE(found.empty()) << "seed " << seed << ": " << found.front();
  }
  fmt::print("{} launches, {} refusals, {} paths judged\n", tally.launches, tally.refusals,
             tally.paths);
  EXPECT_GT(tally.launches, 4 * tally.refusals);
}

// Whether some random scene finds `expected` once the plans lack entries of the given purposes.
bool is_caught(Mode mode, const std::vector<Purpose>& left_out, std::string_view expected,
               bool claim_enforced = false) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Scene scene;
    scene.tamper = [&](FilePlan& plan) {
      std::erase_if(plan.entries, [&](const Entry& entry) {
        return std::ranges::count(left_out, entry.purpose) > 0;
      });
      if (claim_enforced) plan.report.everything = {};
    };
    Tally tally;
    if (mentions(play(seed, scene, {mode}, tally), expected)) return true;
  }
  return false;
}

TEST(RandomScenes, FindTheHolesOfAPlainWriteRestrictedToken) {
  EXPECT_TRUE(is_caught(Mode::unlabelled, {}, "can delete C:\\Users\\me\\Documents\\letter", true));
  EXPECT_TRUE(is_caught(Mode::unlabelled, {}, "can write", true));
}

TEST(RandomScenes, FailWithoutAnyOneKindOfEntry) {
  using enum Purpose;
  const std::vector<std::tuple<Mode, Purpose, std::string_view>> cases{
      {Mode::unelevated, write, "cannot write"},
      {Mode::unelevated, read_only, "can write"},
      {Mode::unelevated, pin, "can delete"},
      {Mode::unelevated, pin_link, "can delete"},
      {Mode::unelevated, no_delete_child, "can delete"},
      {Mode::unelevated, fence, "can write"},
      {Mode::unelevated, low_label, "cannot write"},
      {Mode::unelevated, secret_label, "can read"},
      {Mode::elevated, no_delete_child, "can delete"},
      {Mode::elevated, account_write, "cannot write"},
      {Mode::elevated, user_control, "the user loses control"},
      {Mode::elevated, owner_limit, "can change the ACL"},
      {Mode::elevated, read, "cannot read"},
      {Mode::elevated, profile_read, "cannot read"},
      {Mode::elevated, traverse, "cannot see"},
      {Mode::elevated, hide, "can read"}};
  for (const auto& [mode, purpose, expected] : cases) {
    EXPECT_TRUE(is_caught(mode, {purpose}, expected)) << name_of(purpose);
  }
}

// A world in which an earlier launch has run, and has left entries for the next one to retire.
void prepare_for_crash(Scene& scene, Mode mode) {
  for (const char* path : {"D:/lab/app/src/main.c", "D:/lab/app/.git/hooks/run", "D:/lab/old/x"}) {
    scene.world.make(at(path), FileKind::file);
  }
  scene.accounts.read_groups.resize(1);
  scene.end(scene.start({"D:/lab/old", mode}).value());
}

template <class Action>
bool crashes(Scene& scene, long after, const Action& action) {
  scene.world.changes_until_crash = after;
  try {
    action();
  } catch (const Crash&) {
    scene.world.live.clear();
    scene.live.clear();
    return true;
  }
  scene.world.changes_until_crash = -1;
  return false;
}

TEST(Crashes, AtEveryStepLeaveTheNextLaunchRightAndCleanExact) {
  for (const Mode mode : {Mode::unelevated, Mode::elevated}) {
    const Request request{"D:/lab/app", mode, {"D:/lab/app/src/new/deeper"}};
    long step = 0;
    for (bool crashed = true; crashed; ++step) {
      for (const bool launch_again : {true, false}) {
        Scene scene;
        prepare_for_crash(scene, mode);
        crashed = crashes(scene, step, [&] {
          scene.end(scene.start(request).value());
          scene.clean().value();
        });
        scene.world.add_ace(at("D:/lab/app/src"), {AceType::allow, 0, rights::modify, account(55)});
        scene.world.make(at("D:/lab/app/src/later.c"), FileKind::file);
        if (launch_again) {
          ASSERT_EQ(disagreements(scene, *scene.start(request).value()), Lines()) << step;
          scene.end_all();
        }
        ASSERT_TRUE(scene.clean());
        ASSERT_TRUE(scene.world.touched().empty()) << step << scene.world.touched()[0].text();
        ASSERT_FALSE(scene.world.find(at("D:/lab/app/src/new"))) << step;
        ASSERT_FALSE(scene.world.find(at("D:/lab/app/.aws"))) << step;
      }
    }
    fmt::print("{} steps\n", step);
    EXPECT_GT(step, 50);
  }
}

TEST_F(FileRules, WarmLaunchWritesNoAclAndReadsNoMoreInALargerTree) {
  for (const char* name : {".codex", ".agents", ".aws"}) folder(fmt::format("D:/lab/app/{}", name));
  // An old inherited entry, which no change to the root could remove.
  world.add_ace(at("D:/lab/app"), {AceType::allow, inherit::all | inherit::inherited,
                                   rights::full_control, account(9)});
  for (const Request& request : {app, elevated_app}) {
    const auto warm_reads = [&] {
      world.acl_reads = world.acl_writes = 0;
      end(start(request).value());
      EXPECT_EQ(world.acl_writes, 0);
      return world.acl_reads;
    };
    end(&run(request));
    EXPECT_GT(world.acl_writes, 0);
    const size_t before = warm_reads();
    for (int i = 0; i < 500; ++i) file(fmt::format("D:/lab/app/src/{}-{}", before, i));
    EXPECT_EQ(warm_reads(), before);
    fmt::print("{} reads\n", before);
  }
}

TEST_F(FileRules, WarmLaunchWritesOnlyToItsPlaceholders) {
  end(&run(app));
  world.acl_writes = 0;
  const Launch& launch = run(app);
  EXPECT_EQ(launch.plan.placeholders.size(), 3);
  EXPECT_EQ(world.acl_writes, 3);
}

TEST_F(FileRules, OnlyALaunchThatChangesSomethingLastingWaitsForTheDisk) {
  end(&run(app));
  world.flushes = 0;
  end(&run(app));
  EXPECT_EQ(world.flushes, 0);
  run({"D:/lab/other"});
  EXPECT_GT(world.flushes, 0);

  // A power cut in a warm launch takes the copy that was not flushed.
  run(app);
  live.clear();
  world.live.clear();
  world.find(at("C:/Users/me/AppData/Local/cordon/state/secrets/journal.json"))->content.clear();
  expect_clean_restores_all();
}

TEST_F(FileRules, CordonInTheWorkspaceKeepsItsIntegrity) {
  const Object& own = file("D:/lab/app/cordon.exe");
  const Object& built = file("D:/lab/app/build/cordon.exe");
  const Launch& launch = run({.workspace = "D:/lab/app", .read = {"cordon.exe"}});
  EXPECT_TRUE(own.descriptor.labels.empty());
  EXPECT_FALSE(writes(launch, "D:/lab/app/cordon.exe"));
  EXPECT_FALSE(built.descriptor.labels.empty());
  EXPECT_TRUE(writes(launch, "D:/lab/app/build/cordon.exe"));
  expect_clean_restores_all();
}

TEST_F(FileRules, FirstGrantOnALargeTreeShowsProgress) {
  for (int i = 0; i < 10'000; ++i) file(fmt::format("D:/lab/app/{}/{}", i % 100, i));
  EXPECT_TRUE(mentions(start(app).value()->notices, "10000 files so far"));
  EXPECT_TRUE(mentions(live.back().notices, "labelled D:\\lab\\app Low"));
  EXPECT_EQ(start(app).value()->notices, Lines());
}

TEST_F(FileRules, FailedGrantCostsOnlyThatPath) {
  folder("D:/lab/b");
  give_to_administrators("D:/lab/b");
  const Launch& launch = run({.workspace = "D:/lab/app", .write = {"D:/lab/b"}});
  EXPECT_TRUE(writes(launch, "D:/lab/app"));
  EXPECT_FALSE(writes(launch, "D:/lab/b"));
  EXPECT_FALSE(world.find(at("D:/lab/b/.git")));
  EXPECT_TRUE(
      mentions(launch.notices, "D:\\lab\\b: its owner is S-1-5-32-544 and you lack WRITE_DAC"));
  EXPECT_TRUE(mentions(launch.notices, "icacls"));
}

TEST_F(FileRules, FailedDenyRollsBackAndRefuses) {
  give_to_administrators("D:/lab/app/.git/config");
  EXPECT_TRUE(refusal(app).starts_with("cannot protect D:\\lab\\app\\.git\\config: its owner"));
  EXPECT_TRUE(world.touched().empty());
  EXPECT_FALSE(world.find(at("D:/lab/app/.aws")));
  run({"D:/lab/other"});
}

TEST_F(FileRules, SystemThatDropsEntriesIsRefused) {
  const Request documents{"C:/Users/me/Documents"};
  world.drops_aces = true;
  EXPECT_TRUE(refusal(documents).contains("did not keep"));
  world.drops_aces = false;
  run(documents);
}

TEST_F(FileRules, DeletesAndOpenFoldersOutsideTheRootsAreClosed) {
  world.add_ace(at("D:/lab/other"), allow(rights::full_control, sids::everyone()));
  const Launch& plain = run({"D:/lab/app", Mode::unlabelled});
  EXPECT_FALSE(plain.plan.report.everything.enforced);
  EXPECT_TRUE(may_delete(world, plain.token, at("D:/lab/other/x.txt")));
  EXPECT_TRUE(writes(plain, "D:/lab/other"));
  // Also when another policy has had the open folder labelled.
  EXPECT_TRUE(writes(run({"D:/lab/other"}), "D:/lab/other"));
  const Launch& launch = run(app);
  EXPECT_FALSE(may_delete(world, launch.token, at("D:/lab/other/x.txt")));
  EXPECT_FALSE(writes(launch, "D:/lab/other"));
  EXPECT_TRUE(may_delete(world, launch.token, at("D:/lab/app/src/main.c")));
}

TEST_F(FileRules, GrantReachesWhatAlreadyExistsAndListsTheRest) {
  turn_inheritance_off("D:/lab/app/src");
  file("D:/elsewhere/moved");
  world.move(at("D:/elsewhere/moved"), at("D:/lab/app/moved"));
  file("D:/lab/app/theirs");
  give_to_administrators("D:/lab/app/theirs");
  file("D:/lab/app/key");
  turn_inheritance_off("D:/lab/app/key");
  world.hard_link(at("D:/lab/other/x.txt"), at("D:/lab/app/shared"));
  world.hard_link(at("D:/lab/app/src/main.c"), at("D:/lab/app/twin"));
  const Launch& launch = run(app);
  for (const char* name : {"src", "src/main.c", "moved", "twin"}) {
    EXPECT_TRUE(writes(launch, fmt::format("D:/lab/app/{}", name))) << name;
  }
  for (const char* name : {"theirs", "key", "shared"}) {
    EXPECT_FALSE(writes(launch, fmt::format("D:/lab/app/{}", name))) << name;
    EXPECT_TRUE(mentions(launch.notices, fmt::format("left out D:\\lab\\app\\{}:", name))) << name;
  }
  expect_clean_restores_all();
}

TEST_F(FileRules, ProfileIsGrantedChildByChildWithoutHivesOrKeys) {
  file("C:/Users/me/Documents/my keys/work");
  file("C:/Users/me/Documents/web.pem");
  file("C:/Users/me/.ssh/conf.d/a").content = "identityfile=%d/Documents/%h.pem # a comment\n";
  file("C:/Users/me/.ssh/config").content =
      "Include conf.d/* config\r\nHost x\r\n  IdentityFile \"~/Documents/my keys/work\"\r\n";
  const Launch& launch = run(elevated_app);
  EXPECT_TRUE(reads(launch, "C:/Users/me/Documents/letter"));
  for (const char* name : {".ssh/id", "Documents/my keys/work", "Documents/web.pem"}) {
    const std::string path = fmt::format("C:/Users/me/{}", name);
    EXPECT_FALSE(reads(launch, path)) << name;
    // OpenSSH rejects a key that has an allow entry for a stranger.
    const Acl dacl = world.find(at(path))->descriptor.dacl.value_or(Acl());
    EXPECT_EQ(std::ranges::count(dacl, AceType::allow, &Ace::type), 3) << name;
  }
  const Launch& wide = run({"C:/Users/me"});
  EXPECT_TRUE(writes(wide, "C:/Users/me/Documents/letter"));
  EXPECT_FALSE(writes(wide, "C:/Users/me"));
  for (const char* path : {"C:/Users/me/NTUSER.DAT", "C:/Windows", "C:/",
                           "C:/Users/me/AppData/Local/Microsoft/Windows/UsrClass.dat"}) {
    EXPECT_FALSE(is_touched(path)) << path;
  }
  expect_clean_restores_all();
}

TEST_F(FileRules, ProfileThatCannotBeListedIsRefused) {
  world.add_ace(at("C:/Users/me"), {AceType::deny, 0, rights::read_data, the_user()});
  EXPECT_TRUE(refusal(elevated_app).contains("cannot list C:\\Users\\me"));
  EXPECT_TRUE(world.touched().empty());
}

TEST_F(FileRules, AnyOneDamagedStateFileForgetsNothing) {
  const Path secrets = at("C:/Users/me/AppData/Local/cordon/state/secrets");
  for (const char* name : {"journal.json", "journal-copy.json", "capability-secret.json"}) {
    for (const int damage : {0, 1, 2}) {
      end(&run(app));
      std::string& content = world.find(secrets.child(name))->content;
      content =
          damage == 0 ? std::string(content.size(), '\0') : content.substr(0, content.size() / 2);
      if (damage == 2) world.objects.erase(secrets.child(name));
      run({"D:/lab/other"});
      expect_clean_restores_all();
    }
  }
  EXPECT_TRUE(world.find(secrets.child("journal.json.damaged")));

  // With both copies lost, the next launch of a policy takes its entries up again.
  end(&run(app));
  for (const char* name : {"journal.json", "journal-copy.json"})
    world.objects.erase(secrets.child(name));
  run(app);
  expect_clean_restores_all();

  world.find(secrets.child("journal.json"))->content = R"({"version":2})";
  EXPECT_TRUE(refusal(app).contains("format version 2"));
}

TEST_F(FileRules, LostEntriesAndALostTempFolderAreRepaired) {
  const Path temp = run(app).policy.temp;
  end_all();
  ASSERT_TRUE(world.remove_tree(temp));
  for (const char* path : {"D:/lab/app/.git", "D:/lab/app/.git/config"}) {
    world.find(at(path))->descriptor = world.find(at(path))->untouched;
    world.add_ace(at(path), allow(rights::full_control, sids::everyone()));
  }
  EXPECT_TRUE(writes(run(app), temp.text()));
}

TEST_F(FileRules, TempFolderThatBecameAJunctionIsReplacedAndItsTargetLeftAlone) {
  for (const Mode mode : {Mode::unelevated, Mode::elevated}) {
    const Request request{.workspace = "D:/lab/app", .mode = mode};
    const Path temp = run(request).policy.temp;
    end_all();
    file("D:/lab/other/kept");
    world.find(temp)->kind = FileKind::link;
    world.find(temp)->target = at("D:/lab/other");
    const Launch& launch = run(request);
    EXPECT_EQ(world.find(temp)->kind, FileKind::folder);
    EXPECT_TRUE(writes(launch, temp.text()));
    EXPECT_FALSE(writes(launch, "D:/lab/other/kept"));
    EXPECT_FALSE(is_touched("D:/lab/other"));
    end_all();
  }
  expect_clean_restores_all();
}

TEST_F(FileRules, EntriesOnADetachedDriveAreKeptUntilItIsBack) {
  Object& root = folder("E:/");
  root.descriptor = root.untouched = world.find(at("D:/"))->untouched;
  for (const Mode mode : {Mode::unelevated, Mode::elevated}) {
    file("E:/stick/notes");
    run({.workspace = "E:/stick",
         .mode = mode,
         .profile = mode == Mode::elevated ? "listed" : ":workspace"});
    end_all();
    decltype(world.objects) drive;
    while (world.objects.lower_bound(at("E:/")) != world.objects.end()) {
      drive.insert(world.objects.extract(world.objects.lower_bound(at("E:/"))));
    }
    // The one read group that is left must serve another policy meanwhile.
    accounts.read_groups.resize(1);
    run({.workspace = "D:/lab/app", .mode = mode});
    end_all();
    EXPECT_TRUE(clean()->back().subject.contains("a drive that was E:\\ and is not attached"));
    world.objects.merge(drive);
    EXPECT_TRUE(is_touched("E:/stick/notes"));
    EXPECT_EQ(disagreements(*this, run({.workspace = "D:/lab/app", .mode = mode})), Lines());
    end_all();
    expect_clean_restores_all();
  }
}

TEST_F(FileRules, VolumesWithoutAclsAndSharesAreRefusedByName) {
  folder("E:/stick");
  folder("//server/share/work");
  world.volumes_without_acls = {at("E:/")};
  world.drives = {{at("S:/"), at("D:/lab")}, {at("M:/"), at("//server/share")}};
  EXPECT_TRUE(refusal({"E:/stick"}).contains("E:\\ keeps no ACLs"));
  EXPECT_TRUE(refusal({"M:/work"}).contains("\\\\server\\share\\ is a network share"));
  EXPECT_TRUE(refusal({.workspace = "D:/lab/app", .mode = Mode::elevated, .deny = {"E:/stick"}})
                  .contains("no ACLs"));
  EXPECT_TRUE(world.touched().empty());

  const Launch& launch = *start({"S:/app"}).value();
  EXPECT_TRUE(writes(launch, "D:/lab/app"));
  const Enforcement rest = describe_unelevated(launch.policy, world)->everything;
  EXPECT_FALSE(rest.enforced);
  EXPECT_TRUE(rest.note.starts_with("E:\\, M:\\"));
}

TEST_F(FileRules, EverySpellingOfAPathMeetsTheSameRule) {
  const std::string deep =
      "D:/lab/app/\u00e9cole/" + std::string(200, 'x') + '/' + std::string(200, 'y');
  file(deep);
  world.make(at("D:/lab/junction"), FileKind::link).target = at("D:/lab/app");
  for (const char* spelling :
       {"d:\\LAB\\app\\\u00c9COLE", "\\\\?\\D:\\lab\\app\\\u00e9cole", "D:/lab/app/\u00e9cole. .",
        "D:/lab/app/\u00e9cole::$INDEX_ALLOCATION", "D:/lab/junction/\u00e9cole",
        "src/../\u00e9cole/"}) {
    const Launch& launch = run({.workspace = "D:/lab/app", .read = {spelling}});
    EXPECT_FALSE(writes(launch, deep)) << spelling;
  }
  EXPECT_TRUE(writes(run(app), deep));
}

TEST_F(FileRules, UnelevatedRefusesLimitsOnReadingAndSystemFolders) {
  EXPECT_TRUE(
      refusal({.workspace = "D:/lab/app", .deny = {"src"}}).contains("cannot deny reading"));
  EXPECT_TRUE(
      refusal({.workspace = "D:/lab/app", .profile = "listed"}).contains("cannot limit reading"));
  EXPECT_TRUE(
      refusal({.workspace = "D:/lab/app", .write = {"C:/Windows"}}).contains("system folder"));
  Policy proxied = resolve(app).value();
  proxied.network = Network::proxy;
  EXPECT_TRUE(describe_unelevated(proxied, world).error().message.contains("proxy"));
  EXPECT_TRUE(world.touched().empty());
  run({.workspace = "D:/lab/app", .read = {"src"}, .write = {"src/main.c"}});
}

TEST_F(FileRules, CleanSparesALiveLaunchAndWhatLiesElsewhere) {
  const Launch& launch = run(app);
  const Launch& second = run(app);
  end(&launch);
  const Path other_temp = run({"D:/lab/other"}).policy.temp;
  end(&live.back());
  const size_t touched = world.touched().size();
  EXPECT_FALSE(clean({}, true)->empty());
  ASSERT_TRUE(clean(at("C:/Windows")));
  EXPECT_EQ(world.touched().size(), touched);

  ASSERT_TRUE(clean(at("D:/lab")));
  EXPECT_FALSE(is_touched("D:/lab/other"));
  EXPECT_FALSE(world.find(other_temp));
  EXPECT_EQ(disagreements(*this, second), Lines());
  // Somebody has begun to use a placeholder, and has renamed the root.
  file("D:/lab/app/.aws/config");
  end_all();
  EXPECT_FALSE(world.find(at("D:/lab/app/.codex")));
  world.move(at("D:/lab/app"), at("D:/lab/renamed"));
  expect_clean_restores_all();
  EXPECT_TRUE(world.find(at("D:/lab/renamed/.aws/config")));
}

TEST_F(FileRules, ReadGroupsAreSharedOnlyByEqualRulesAndRunOut) {
  const auto request = [&](int number) {
    const std::string path = fmt::format("C:/Users/me/p{}", number);
    folder(path);
    return Request{.workspace = path, .mode = Mode::elevated, .profile = "listed"};
  };
  for (const int number : {1, 2, 3, 3}) run(request(number));
  EXPECT_TRUE(refusal(request(4)).contains("all 3 read groups"));
  end(&live.front());
  const Launch& launch = run(request(4));
  EXPECT_TRUE(reads(launch, "C:/Users/me/p4"));
  EXPECT_FALSE(reads(launch, "C:/Users/me/p1"));
}

TEST_F(FileRules, AnotherLaunchsDenyHoldsOnlyWhileItIsLive) {
  const Launch& denying = run({.workspace = "D:/lab/app", .mode = Mode::elevated, .deny = {"src"}});
  const Launch& beside = run(elevated_app);
  EXPECT_EQ(beside.denied_by_others, std::vector{at("D:/lab/app/src")});
  EXPECT_FALSE(reads(denying, "D:/lab/app/src/main.c"));
  end_all();
  EXPECT_TRUE(reads(run(elevated_app), "D:/lab/app/src/main.c"));
}

TEST_F(FileRules, HelperFolderIsReadableUnderAnyPolicy) {
  const Path helpers = at("C:/Users/me/AppData/Local/cordon/state/bin");
  folder(helpers.text());
  const Policy policy = resolve({.workspace = "D:/lab/app", .profile = "listed"}).value();
  const FilePlan plan =
      plan_elevated(policy, world, Capabilities({}), {the_user(), accounts, {helpers}}).value();
  EXPECT_TRUE(
      plan.entries.contains({helpers, world.find(helpers)->id, Purpose::read, accounts.group}));
}

TEST_F(FileRules, TenThousandRulesPlanInLinearTimeAndTooManySidsAreRefused) {
  Request request{.workspace = "D:/lab/app", .mode = Mode::elevated, .deny = {"**/*.env"}};
  const auto seconds_for = [&](int count) {
    for (int i = 0; i < count; ++i) file(fmt::format("D:/lab/app/{}/{}.env", i % 100, i));
    const Policy policy = resolve(request).value();
    const std::clock_t before = std::clock();
    EXPECT_GT(describe_elevated(policy, world)->steps.size(), count);
    return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC;
  };
  const double small = seconds_for(1000);
  const double large = seconds_for(10'000);
  fmt::print("{:.3f} s, {:.3f} s\n", small, large);
  // A virtual machine counts a pause as processor time.
  EXPECT_TRUE(large < 40 * small || seconds_for(10'000) < 40 * small);

  Request many = app;
  for (int i = 0; i < 1000; ++i) many.read.push_back(fmt::format("{}/{}.env", i % 100, i));
  EXPECT_TRUE(refusal(many).contains("a token holds 1000"));
}

// What stands between a command and other processes on the elevated backend.
class Accounts : public FileRules {
 protected:
  static constexpr Mask all_rights = 0x1f'ffff;

  const Launch& run_in(std::string workspace, std::string profile = "listed") {
    folder(workspace);
    return run(
        {.workspace = std::move(workspace), .mode = Mode::elevated, .profile = std::move(profile)});
  }

  // Each right that `token` gets on a process, thread, token, pipe or key.
  static Mask rights_on(Acl dacl, const Sid& owner, const Token& token) {
    for (Ace& ace : dacl) ace.mask = ace.mask == rights::generic_all ? all_rights : ace.mask;
    Mask granted = 0;
    for (Mask right = 1; right < all_rights; right <<= 1) {
      if (is_granted({owner, dacl}, token, right)) granted |= right;
    }
    return granted;
  }

  Mask rights_on(const Acl& dacl, const Token& token) const {
    return rights_on(dacl, accounts.account, token);
  }

  const Identity caller{the_user(), the_logon()};
  const Token runner = account_token(accounts);
};

TEST_F(Accounts, CommandCannotOpenTheRunner) {
  const Token& command = run(elevated_app).token;
  EXPECT_EQ(rights_on(runner_dacl(caller), command), rights::read_control);
  EXPECT_EQ(rights_on(runner_dacl(caller), user_token()), all_rights);
  EXPECT_EQ(rights_on(runner_dacl(caller), runner), all_rights);
  EXPECT_EQ(rights_on(plan_runner_desktop(caller).dacl, the_user(), command), 0U);
  const Acl as_logged_on{{AceType::allow, 0, all_rights, accounts.account}};
  EXPECT_EQ(rights_on(as_logged_on, command), all_rights);
}

TEST_F(Accounts, CommandCannotOpenTheUsersProcesses) {
  // Windows' default: the logon session may read a process's memory and end it.
  constexpr Mask read_and_end = 0x12'1411;
  const Acl process{{AceType::allow, 0, all_rights, the_user()},
                    {AceType::allow, 0, all_rights, sids::system()},
                    {AceType::allow, 0, read_and_end, the_logon()}};
  EXPECT_EQ(rights_on(process, the_user(), run(elevated_app).token), 0U);
  EXPECT_EQ(rights_on(process, the_user(), runner), read_and_end);
}

TEST_F(Accounts, CommandCannotReadTheSecrets) {
  const char* const journal = "C:/Users/me/AppData/Local/cordon/state/secrets/journal.json";
  const Launch& launch = run({.workspace = "C:/Users/me/AppData", .mode = Mode::elevated});
  EXPECT_TRUE(reads(launch, "C:/Users/me/AppData/LocalLow/save"));
  EXPECT_FALSE(reads(launch, journal));
  EXPECT_FALSE(writes(launch, journal));
  const Descriptor passwords = setup::record_access(the_user());
  EXPECT_EQ(rights_on(passwords.dacl.value_or(Acl()), passwords.owner, launch.token), 0U);
  EXPECT_TRUE(is_granted(passwords, user_token(), /*KEY_QUERY_VALUE*/ 1));
}

TEST_F(Accounts, CommandCannotUseAnotherPolicysGrantsProcessesOrDesktop) {
  file("C:/Users/me/a/x");
  end(&run_in("C:/Users/me/a"));  // It makes the folders that later launches find.
  const Launch& first = run_in("C:/Users/me/a");
  const Launch& twin = run_in("C:/Users/me/a");
  const Launch& other = run_in("C:/Users/me/b");
  EXPECT_TRUE(reads(first, "C:/Users/me/a/x") && writes(first, "C:/Users/me/a/x"));
  EXPECT_FALSE(reads(other, "C:/Users/me/a/x") || writes(other, "C:/Users/me/a/x"));

  const Acl& objects = first.command.token.default_dacl;
  EXPECT_EQ(rights_on(objects, first.token), all_rights);
  EXPECT_EQ(rights_on(objects, user_token()), all_rights);
  EXPECT_EQ(rights_on(objects, other.token), rights::read_control);
  EXPECT_EQ(rights_on(objects, twin.token) & (rights::write | rights::write_dac), 0U);

  constexpr Mask create_window = 0x2;
  EXPECT_EQ(first.command.desktop.name, twin.command.desktop.name);
  EXPECT_TRUE(rights_on(first.command.desktop.dacl, the_user(), twin.token) & create_window);
  EXPECT_EQ(rights_on(first.command.desktop.dacl, the_user(), other.token), 0U);
}

TEST_F(Accounts, ReaderCannotTakeTheTokenOfAWriterOfTheSameFolder) {
  file("C:/Users/me/a/x");
  end(&run_in("C:/Users/me/a"));
  const Launch& writer = run_in("C:/Users/me/a");
  const Launch& reader = run(
      {.workspace = "C:/Users/me/a", .mode = Mode::elevated, .read = {"x"}, .profile = "listed"});
  EXPECT_TRUE(writes(writer, "C:/Users/me/a/x"));
  EXPECT_FALSE(writes(reader, "C:/Users/me/a/x"));
  EXPECT_EQ(rights_on(writer.command.token.default_dacl, reader.token), rights::read_control);
}

TEST_F(Accounts, OfflineCommandCannotTakeTheTokenOfAnOnlineOneInItsReadGroup) {
  constexpr Mask duplicate_token = 0x2;
  const Sid& shared = accounts.read_groups.front();
  Installation made{.offline = {"off", accounts.account},
                    .online = {"on", account(2050)},
                    .group = accounts.group,
                    .profile_group = accounts.profile_group,
                    .read_groups = accounts.read_groups};
  const auto plan = [&](Account which, const Sid& launch) {
    return elevated_token(caller, made.accounts(which), {}, launch, {shared});
  };
  const TokenPlan online = plan(Account::online, account(3000));
  const TokenPlan offline = plan(Account::offline, account(3001));
  const Token online_token = token_from(online, account_token(made.accounts(Account::online)));
  const Token offline_token = token_from(offline, runner);
  EXPECT_EQ(rights_on(online.default_dacl, made.online.sid, offline_token), 0U);
  EXPECT_EQ(rights_on(offline.default_dacl, online_token), 0U);
  EXPECT_EQ(rights_on(online.default_dacl, made.online.sid, online_token), all_rights);
  EXPECT_EQ(rights_on(online.default_dacl, made.online.sid, user_token()), all_rights);

  // The model takes this right for a file's write, so the restricting SIDs would hide the danger.
  Token unrestricted = offline_token;
  unrestricted.restricting.clear();
  Acl without_deny = online.default_dacl;
  std::erase_if(without_deny, [](const Ace& ace) { return ace.type == AceType::deny; });
  EXPECT_TRUE(rights_on(without_deny, made.online.sid, unrestricted) & duplicate_token);
  EXPECT_EQ(rights_on(online.default_dacl, made.online.sid, unrestricted), 0U);

  made.online = made.offline;
  EXPECT_EQ(rights_on(plan(Account::offline, account(3001)).default_dacl, offline_token),
            all_rights);
}

TEST_F(Accounts, OnlyEqualsShareADesktopThatTheCallerNamed) {
  Policy policy = run(elevated_app).policy;
  policy.windows.desktop = "Given";
  const auto desktop = [&](const SandboxAccounts& of, const Sid& group) {
    return plan_command(policy, caller, of, local_binding_group(), {account(3000), {}, group})
        .desktop;
  };
  SandboxAccounts online = accounts;
  online.account = account(2050);
  const DesktopPlan first = desktop(accounts, account(2003));
  EXPECT_TRUE(first.name.starts_with("Given-"));
  EXPECT_EQ(desktop(accounts, account(2003)).name, first.name);
  EXPECT_NE(desktop(accounts, account(2004)).name, first.name);
  EXPECT_NE(desktop(online, account(2003)).name, first.name);
  EXPECT_NE(desktop(online, account(2003)).dacl, first.dacl);
  policy.rules.clear();
  EXPECT_NE(desktop(accounts, account(2003)).name, first.name);
}

TEST_F(Accounts, CommandStartsOnAWindowStationThatOnlyTheLogonHad) {
  const Token& command = run(elevated_app).token;
  for (const Ace& entry :
       {station_entry(accounts.account), named_objects_entry(accounts.account)}) {
    Acl dacl{{AceType::allow, 0, all_rights, the_logon()}};
    EXPECT_EQ(rights_on(dacl, sids::system(), command), 0U);
    dacl.push_back(entry);
    EXPECT_EQ(rights_on(dacl, sids::system(), command), entry.mask);
    EXPECT_FALSE(entry.mask & (rights::write_dac | rights::write_owner));
  }
}

TEST_F(Accounts, ToolsInTheProfileAndTheFoldersAboveTheWorkspaceAreReadable) {
  file("C:/Users/me/AppData/Local/Programs/tool.exe");
  const Launch& listed = run_in("C:/Users/me/src/deep/app");
  EXPECT_FALSE(reads(listed, "C:/Users/me/AppData/Local/Programs/tool.exe"));
  for (const char* above : {"C:/Users/me", "C:/Users/me/src", "C:/Users/me/src/deep"}) {
    EXPECT_TRUE(may(listed, above, rights::read_attributes)) << above;
    EXPECT_FALSE(reads(listed, above)) << above;
  }
  EXPECT_TRUE(may(run(elevated_app), "C:/Users/me/AppData/Local/Programs/tool.exe",
                  rights::read_and_execute));
}

TEST_F(Accounts, UserControlsWhatTheCommandMade) {
  const Launch& launch = run(elevated_app);
  const char* const made = "D:/lab/app/clone/.git/HEAD";
  const Descriptor& descriptor = world.make(at(made), FileKind::file, accounts.account).descriptor;
  EXPECT_TRUE(is_granted(descriptor, user_token(), rights::full_control));
  EXPECT_FALSE(is_granted(world.find(at(made))->untouched, user_token(), rights::write_owner));
  EXPECT_TRUE(writes(launch, made));
  EXPECT_FALSE(may(launch, made, rights::write_dac));
  end_all();
  EXPECT_TRUE(writes(run(elevated_app), made));
}

TEST_F(Accounts, CleanNamesWhatACommandClosedToTheUserAndACommandCanOpenIt) {
  const Launch& launch = run(elevated_app);
  const char* const made = "D:/lab/app/private";
  world.make(at(made), FileKind::folder, accounts.account);
  // As Python's mkdtemp has it.
  Object& object = *world.find(at(made));
  object.descriptor.dacl = Acl{allow(rights::full_control, sids::owner_rights())};
  object.descriptor.control |= Descriptor::dacl_protected;
  EXPECT_TRUE(may(launch, made, rights::write_dac));
  end_all();
  EXPECT_TRUE(clean()->back().subject.starts_with(R"(D:\lab\app\private is closed to you)"));
  EXPECT_TRUE(may(run(elevated_app), made, rights::write_dac));
}

TEST_F(Accounts, LocalBindingIsAGroupInTheToken) {
  const Launch& launch = run(elevated_app);
  const auto token_with = [&](std::optional<bool> local_binding) {
    Policy policy = launch.policy;
    policy.local_binding = local_binding;
    const TokenPlan token = plan_command(policy, caller, accounts, local_binding_group(),
                                         {launch.sid, {}, account(2003)})
                                .token;
    return std::pair(std::ranges::count(token.restricting, local_binding_group()),
                     std::ranges::count(token.deny_only, local_binding_group()));
  };
  EXPECT_EQ(token_with(true), std::pair(1L, 0L));
  EXPECT_EQ(token_with(std::nullopt), std::pair(0L, 1L));
}

}  // namespace
}  // namespace cordon::windows::model
