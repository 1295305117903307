// --allow-commit on the model of Windows.
#include <gtest/gtest.h>

#include <algorithm>

#include "model/scene.h"
#include "windows/plan/mxc_plan.h"

namespace cordon::windows::model {
namespace {

using Lines = std::vector<std::string>;

// A repository in D:\app, with a linked worktree in D:\side.
class Repository : public Scene {
 public:
  Repository() {
    for (const char* name : {"HEAD", "index", "objects/ab/cd", "refs/heads/main", "hooks/pre-push",
                             "worktrees/side/HEAD"}) {
      write(fmt::format("D:/app/.git/{}", name), "");
    }
    write("D:/app/.git/config", "[include]\r\n\tpath = D:\\\\app\\\\team.ini\r\n");
    write("D:/app/team.ini", "[core]\nhooksPath = NUL\nhooksPath = .husky/_");
    write("D:/app/.git/worktrees/side/commondir", "../..\n");
    write("D:/app/.git/worktrees/side/gitdir", "D:/side/.git\n");
    write("D:/side/.git", "gitdir: d:/APP/.git/worktrees/side\n");
  }

  void write(std::string_view path, std::string_view text) {
    world.make(at(path), FileKind::file).content = text;
  }
  bool writes(const Launch& launch, std::string_view path) {
    return is_granted(world.objects.at(at(path))->descriptor, launch.token, rights::write_data);
  }
  Lines names() const {
    Lines found;
    for (const auto& [path, object] : world.objects) {
      if (at("D:/").contains(path)) found.push_back(path.text());
    }
    return found;
  }
};

Request committing(const char* workspace, Mode mode) {
  return {.workspace = workspace, .mode = mode, .allow_commit = true};
}

TEST(Commits, OpenTheGitFolderButNothingThatGitTakesOrdersFrom) {
  for (const Mode mode : {Mode::unelevated, Mode::elevated}) {
    for (const auto& [workspace, own] :
         {std::pair("D:/app", "D:/app/.git"), std::pair("D:/side", "D:/app/.git/worktrees/side")}) {
      Repository scene;
      const Lines before = scene.names();
      const Launch& launch = *scene.start(committing(workspace, mode)).value();
      const Launch& plain = *scene.start({workspace, mode}).value();
      EXPECT_EQ(disagreements(scene, launch), Lines());
      EXPECT_EQ(disagreements(scene, plain), Lines());
      for (const std::string& path : Lines{own, fmt::format("{}/HEAD", own), "D:/app/.git",
                                           "D:/app/.git/objects/ab", "D:/app/.git/refs/heads"}) {
        EXPECT_TRUE(scene.writes(launch, path)) << path;
        EXPECT_FALSE(scene.writes(plain, path)) << path;
      }
      for (const std::string& path :
           Lines{fmt::format("{}/commondir", own), fmt::format("{}/config.worktree", own),
                 fmt::format("{}/.husky/_", workspace), "D:/app/team.ini", "D:/side/.git",
                 "D:/app/.git/config", "D:/app/.git/config.lock", "D:/app/.git/commondir",
                 "D:/app/.git/hooks/pre-push", "D:/app/.git/objects/info/alternates"}) {
        EXPECT_FALSE(scene.writes(launch, path)) << path;
        EXPECT_FALSE(may_delete(scene.world, launch.token, at(path))) << path;
      }
      EXPECT_EQ(scene.world.find(at("D:/app/.git/commondir"))->content, "./\n");
      scene.end_all();
      EXPECT_EQ(scene.names(), before);
      ASSERT_TRUE(scene.clean());
      EXPECT_TRUE(scene.world.touched().empty());
    }
  }
}

TEST(Commits, WithoutThemNoRepositoryCanBePutInASubmodulesFolder) {
  std::string index("DIRC\0\0\0\2\0\0\0\2", 12);
  for (const char* name : {"lib/one", "lib/two"}) {
    std::string entry(72, '\0');
    entry[26] = '\xe0';  // The mode of a gitlink.
    entry[61] = 7;
    index += entry.replace(62, 7, name);
  }
  for (const Mode mode : {Mode::unelevated, Mode::elevated}) {
    Repository scene;
    scene.write("D:/app/.git/index", index + std::string(20, '\0'));
    scene.write("D:/app/LIB/One/.git", "gitdir: ../../.git/modules/one\r\n");
    scene.write("D:/app/lib/one/source", "");
    const Lines before = scene.names();
    const Launch& launch = *scene.start({"D:/app", mode}).value();
    EXPECT_EQ(disagreements(scene, launch), Lines());
    EXPECT_TRUE(scene.writes(launch, "D:/app/lib/one/source"));
    EXPECT_TRUE(may_delete(scene.world, launch.token, at("D:/app/lib/one/source")));
    for (const char* path : {"D:/app/lib/one/.git", "D:/app/lib/two"})
      EXPECT_FALSE(scene.writes(launch, path)) << path;
    for (const char* path : {"D:/app/lib/one/.git", "D:/app/lib/two", "D:/app/lib/one"})
      EXPECT_FALSE(may_delete(scene.world, launch.token, at(path))) << path;
    scene.end_all();
    EXPECT_EQ(scene.names(), before);
  }
}

TEST(Commits, StandInsLastUntilTheLastLaunchEndsAndStayIfWritten) {
  Repository scene;
  const Launch* first = scene.start(committing("D:/app", Mode::unelevated)).value();
  const Launch* second = scene.start(committing("D:/side", Mode::unelevated)).value();
  scene.end(first);
  EXPECT_TRUE(scene.world.find(at("D:/app/.git/commondir")));
  EXPECT_EQ(disagreements(scene, *second), Lines());
  scene.write("D:/app/.git/objects/info/alternates", "E:/objects\n");
  scene.end(second);
  EXPECT_FALSE(scene.world.find(at("D:/app/.git/commondir")));
  EXPECT_TRUE(scene.world.find(at("D:/app/.git/objects/info/alternates")));
}

TEST(Commits, ACrashAtAnyStepLeavesTheNextLaunchRightAndCleanExact) {
  const Request request = committing("D:/app", Mode::unelevated);
  long step = 0;
  for (bool crashed = true; crashed; ++step) {
    Repository scene;
    const Lines before = scene.names();
    scene.world.changes_until_crash = step;
    try {
      scene.end(scene.start(request).value());
      crashed = false;
    } catch (const Crash&) {
      scene.world.live.clear();
      scene.live.clear();
    }
    scene.world.changes_until_crash = -1;
    if (step % 2 == 0) {
      ASSERT_EQ(disagreements(scene, *scene.start(request).value()), Lines()) << step;
      scene.end_all();
    }
    ASSERT_TRUE(scene.clean());
    ASSERT_EQ(scene.names(), before) << step;
    ASSERT_TRUE(scene.world.touched().empty()) << step;
  }
  EXPECT_GT(step, 50);
}

TEST(Commits, CleanRemovesTheDraftOfAStandInThatAKillLeft) {
  Repository scene;
  const Lines before = scene.names();
  const Path file = at("D:/app/.git/commondir");
  ASSERT_TRUE(scene.start(committing("D:/app", Mode::unelevated)));
  scene.world.move(file, draft_of(file));
  scene.world.live.clear();
  ASSERT_TRUE(scene.clean());
  EXPECT_EQ(scene.names(), before);
}

TEST(Commits, MxcListsTheSameAndHoldsTheFoldersInPlace) {
  Repository scene;
  const Policy policy = scene.resolve(committing("D:/side", Mode::unelevated)).value();
  const MxcPlan plan = plan_mxc(policy, scene.world, {.drives = {at("C:/"), at("D:/")}}).value();
  for (const char* path : {"D:/app/.git", "D:/app/.git/worktrees/side"})
    EXPECT_TRUE(plan.request.read_write.contains(at(path))) << path;
  for (const char* name : {"config", "config.lock", "hooks", "commondir", "worktrees",
                           "worktrees/side/commondir", "objects/info/alternates"}) {
    EXPECT_TRUE(plan.request.read_only.contains(at("D:/app/.git").join(name).value())) << name;
  }
  EXPECT_TRUE(plan.files.placeholders.contains(at("D:/app/.git/commondir")));
  EXPECT_EQ(plan.files.stand_ins.at(at("D:/app/.git/commondir")), "./\n");
  EXPECT_TRUE(std::ranges::any_of(
      plan.pinned, [](const Target& pin) { return pin.path == at("D:/app/.git/objects"); }));
}

}  // namespace
}  // namespace cordon::windows::model
