// What Microsoft's pages allow a call to do, and a usual run does not meet.
#include <gtest/gtest.h>
#include <windows.h>

#include "base/files.h"
#include "base/host.h"
#include "base/win32/file_handle.h"
#include "base/win32/wide.h"
#include "windows/win32/desktop.h"
#include "windows/win32/security.h"

namespace cordon::windows {
namespace {

class MessagePipe : public testing::Test {
 protected:
  std::wstring name = widen(fmt::format(R"(\\.\pipe\cordon-test-{})", ::GetCurrentProcessId()));
  Handle server{::CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX,
                                   PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE, 1, 64, 64, 0,
                                   nullptr)};
  Handle client{::CreateFileW(name.c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                              0, nullptr)};

  static std::string read_four(const Handle& end) {
    char buffer[4];
    const Result<size_t> size = read_some(end.get(), buffer);
    return size ? std::string(buffer, *size) : size.error().message;
  }
};

TEST_F(MessagePipe, ALongMessageIsReadInPieces) {
  ASSERT_TRUE(write_all(client.get(), "abcdef"));
  EXPECT_EQ(read_four(server), "abcd");
  EXPECT_EQ(read_four(server), "ef");
}

TEST_F(MessagePipe, ADisconnectIsTheEnd) {
  ASSERT_TRUE(write_all(server.get(), "abc"));
  EXPECT_EQ(read_four(client), "abc");
  ASSERT_TRUE(::DisconnectNamedPipe(server.get()));
  EXPECT_EQ(read_four(client), "");
}

TEST(Desktops, TheLatestServesOnlyItsOwnPlan) {
  const Acl dacl{{AceType::allow, 0, rights::generic_all, current_identity().value().user}};
  const Desktop first = open_desktop({"cordon-test", dacl}).value();
  EXPECT_EQ(open_desktop({"cordon-test", dacl}).value().handle, first.handle);
  EXPECT_EQ(open_desktop({"test", dacl}).value().full_name, station_name().value() + L"\\test");
}

TEST(ReplaceFile, MakesTheFolderAndTakesOverADraftThatWasLeft) {
  const Path folder = current_host().value().home.child(
      fmt::format("cordon-draft-test-{}", ::GetCurrentProcessId()));
  const Path file = folder.child("file");
  const Path draft = folder.child("draft");
  ASSERT_TRUE(replace_file(draft, "left by a kill", false));
  ASSERT_TRUE(replace_file(file, "new", false, draft));
  EXPECT_EQ(host_file_view()->read(file, 100).value(), "new");
  EXPECT_EQ(host_file_view()->info(draft).value().kind, FileKind::missing);
  EXPECT_TRUE(remove_tree(folder));
}

}  // namespace
}  // namespace cordon::windows
