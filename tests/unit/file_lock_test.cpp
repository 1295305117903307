#include "windows/win32/file_lock.h"

#include <gtest/gtest.h>

#include "base/files.h"
#include "base/host.h"

namespace cordon::windows {
namespace {

using namespace std::chrono_literals;

TEST(FileLock, IsNotWaitedForWithoutEndNorKeptByOneThatGaveUp) {
  const Path file = current_host().value().cwd.child("file-lock-test");
  {
    const Result<FileLock> held = FileLock::take(file, {}, 0s);
    ASSERT_TRUE(held);
    const Result<FileLock> late = FileLock::take(file, {}, 0s);
    ASSERT_FALSE(late);
    EXPECT_TRUE(late.error().message.starts_with("another process has held " + file.text()));
  }
  EXPECT_TRUE(FileLock::take(file, {}, 30s));
  static_cast<void>(remove_tree(file));
}

}  // namespace
}  // namespace cordon::windows
