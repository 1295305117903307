// The workspace's caches on the model of Windows.
#include <gtest/gtest.h>

#include "model/scene.h"
#include "policy/caches.h"

namespace cordon::windows::model {
namespace {

TEST(Caches, OnlyALaunchThatWritesTheWorkspaceCanChangeThem) {
  for (const Mode mode : {Mode::unelevated, Mode::elevated}) {
    Scene scene;
    scene.world.make(at("D:/app/source"), FileKind::file);
    const Launch& writer = *scene.start({"D:/app", mode}).value();
    const Path cached = writer.policy.temp.child(cache_folder).child("package");
    const Path plain = writer.policy.temp.child("plain");
    for (const Path& file : {cached, plain}) scene.world.make(file, FileKind::file);
    const Launch& reader =
        *scene.start({.workspace = "D:/app", .mode = mode, .profile = ":read-only"}).value();
    const auto writes = [&](const Launch& launch, const Path& file) {
      return is_granted(scene.world.find(file)->descriptor, launch.token, rights::write_data);
    };
    EXPECT_TRUE(writes(writer, cached));
    EXPECT_TRUE(writes(reader, plain));
    EXPECT_FALSE(writes(reader, cached));
    EXPECT_FALSE(may_delete(scene.world, reader.token, cached));
    EXPECT_FALSE(may_delete(scene.world, reader.token, cached.parent()));
  }
}

}  // namespace
}  // namespace cordon::windows::model
