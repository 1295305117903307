// Which hint a failure gets. The Windows messages are modelled on public bug reports.

#include "hint/hint.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <random>

#include "cordon/cordon.h"
#include "hint/text.h"
#include "process/output_tail.h"

namespace cordon {
namespace {

using Words = std::vector<std::string>;

// Has only what is listed, and notes each look.
class ListedFiles : public FileView {
 public:
  PathStyle style() const override { return path_style; }
  Result<FileInfo> info(const Path& path) override {
    seen.push_back(path);
    return FileInfo{kinds.contains(path) ? kinds[path] : FileKind::missing};
  }
  Result<Resolved> resolve(const Path& path) override { return Resolved{path, *info(path)}; }
  Result<> list(const Path&, const Visitor&) override { return fail("not expected"); }
  Result<std::string> read(const Path&, size_t) override { return fail("not expected"); }
  Result<std::vector<Path>> aliases(const Path&) override { return fail("not expected"); }

  PathStyle path_style = PathStyle::posix;
  std::map<Path, FileKind> kinds;
  std::vector<Path> seen;
};

class Hints : public testing::Test {
 protected:
  Hints() { use(Backend::linux_namespaces); }

  void use(Backend backend) {
    const bool posix = backend == Backend::linux_namespaces;
    files = {};
    files.path_style = posix ? PathStyle::posix : PathStyle::windows;
    root = *Path::parse(posix ? "/" : "C:\\", files.style());
    policy = Policy();
    launch = {shared_policy};
    launch.backend = backend;
    policy.everything = {.access = Access::read, .origin = "the profile"};
    policy.network_origin = "the profile";
    policy.environment = Environment(files.style());
    policy.home = at("home");
    policy.cwd = at("ws");
    policy.temp = at("state/temp");
    add("ws", Access::write, Role::written);
    add("ws/.git", Access::read, Role::protected_name);
    add("ws/.env", Access::deny, Role::glob_match);
    add("home/.ssh", Access::deny, Role::credential);
    if (posix) add("tmp", Access::deny, Role::replaced);
    for (const char* name : {"home", "out", "tmp/theirs"}) files.kinds[at(name)] = FileKind::folder;
    files.kinds[at("run/docker.sock")] = FileKind::special;
  }

  Path at(std::string_view name) const { return *root.join(name); }

  void add(std::string_view name, Access access, Role role) {
    policy.rules[at(name)] = {at(name), access, role, FileKind::folder, "its rule"};
    files.kinds[at(name)] = FileKind::folder;
  }

  Hint hint(std::string_view output, const Words& arguments = {"tool"}, int status = 1) {
    launch.arguments = arguments;
    return find_hint(launch, {.code = status}, output, files).value_or(Hint());
  }

  std::string brief(std::string_view output, const Words& arguments = {"tool"}, int status = 1) {
    const Hint found = hint(output, arguments, status);
    return found.cause.empty() ? "" : found.cause + " " + found.subject;
  }

  ListedFiles files;
  Path root;
  std::shared_ptr<Policy> shared_policy = std::make_shared<Policy>();
  Policy& policy = *shared_policy;
  Launched launch;
};

TEST_F(Hints, NameThePathInEachToolsWayOfSayingIt) {
  for (const char* output : {
           "touch: cannot touch '/out/a b': Read-only file system",
           "mkdir: cannot create directory ‘/out/a b’: Read-only file system",
           "/bin/sh: 1: cannot create /out/a b: Read-only file system",
           "OSError: [Errno 30] Read-only file system: '../out/a b'",
           "Error: EROFS: read-only file system, open '/out/a b'\n    at open (node:fs:1)",
           "Error: ENOENT: no such file or directory, mkdir '/out/a b'",
           "error: failed to open `/out/a b`\n\nCaused by:\n  Read-only file system (os error 30)",
           "cp: can't create '/out/a b': Read-only file system",
           "\x1b]0;t\a\x1b[31merror: \x1b[1m\"/out/a b\"\x1b[m: Read-only file system\r\n",
       }) {
    EXPECT_EQ(brief(output), "read_only_path /out/a b") << output;
    EXPECT_TRUE(hint(output).text.ends_with("pass --write /out")) << hint(output).text;
  }
}

TEST_F(Hints, OrdinaryFailuresGetNone) {
  for (const char* output : {
           "",
           "/usr/include/a.h:1:2: error: b.h: No such file or directory",
           "cat: /etc/shadow: Permission denied",
           "sh: 1: ./script: Permission denied",
           "   12 |   puts(/out/a: Read-only file system);",
           "E   assert Network is unreachable",
           "    raise Error(\"Network is unreachable\")",
           "warning: unable to access '/home/.ssh/x': Permission denied\n1 test failed",
           "FileNotFoundError: no module",
           "[ERROR:dbus/bus.cc:405] Failed to connect to socket /run/docker.sock: EACCES",
           "curl: (7) Failed to connect to localhost port 80: Connection refused",
           "cat: /tmp/theirs: No such file or directory",
           "reading .env and /home/.ssh/config\nfailed",
           "schannel: AcquireCredentialsHandle failed: SEC_E_NO_CREDENTIALS",
       }) {
    EXPECT_EQ(brief(output, {"tool", "/usr/include/a.h", "/tmp/new"}), "") << output;
  }
}

TEST_F(Hints, OnlyAFailureGetsOneOrCostsALook) {
  const char* const output = "touch: cannot touch '/out/a': Read-only file system";
  for (const Outcome& outcome : {Outcome{}, Outcome{Ending::signalled, 2},
                                 Outcome{Ending::timed_out, 1}, Outcome{Ending::cancelled, 1}}) {
    EXPECT_FALSE(find_hint(launch, outcome, output, files));
  }
  EXPECT_TRUE(files.seen.empty());
  EXPECT_TRUE(find_hint(launch, {Ending::signalled, 6}, output, files));
}

TEST_F(Hints, ArgumentsServeWhereTheOutputIsUnseenOrForeign) {
  EXPECT_EQ(brief("", {"sh", "-c", "make; cat .env"}), "denied_path /ws/.env");
  EXPECT_EQ(brief("cat: .env: Keine Berechtigung", {"cat", ".env"}), "denied_path /ws/.env");
  EXPECT_EQ(brief("", {"tool", "--input=/tmp/theirs"}), "private_tmp /tmp/theirs");
  EXPECT_EQ(brief("3 tests failed", {"tool", ".env"}), "");
  EXPECT_EQ(brief("", {"cc", "-o", "/tmp/theirs"}), "");
}

TEST_F(Hints, OutputCannotAskWhatAHiddenFolderHolds) {
  EXPECT_EQ(brief("cat: /home/.ssh/id: Permission denied"), "credentials /home/.ssh/id");
  EXPECT_EQ(brief("cat: /tmp/theirs: No such file or directory"), "");
  EXPECT_TRUE(files.seen.empty());
  EXPECT_FALSE(hint("cat: /home/.ssh/id: Permission denied").text.contains("--"));
}

TEST_F(Hints, NoFlagIsOfferedThatOpensTheHomeOrRunsWhenPasted) {
  EXPECT_FALSE(hint("x: '/home/new': Read-only file system").text.contains("--write /"));
  files.kinds[at("out/$(x)")] = files.kinds[at("out/é b")] = FileKind::file;
  EXPECT_TRUE(hint("x: '/out/$(x)': Read-only file system").text.ends_with("--write PATH"));
  EXPECT_TRUE(hint("x: '/out/é b': Read-only file system").text.ends_with("--write \"/out/é b\""));
}

TEST_F(Hints, AHostSocketIsToldFromAFile) {
  for (const char* output :
       {"Cannot connect to the Docker daemon at unix:///run/docker.sock. Is it running?",
        "dial unix /run/docker.sock: connect: permission denied"}) {
    EXPECT_EQ(brief(output), "host_socket /run/docker.sock");
  }
  EXPECT_EQ(brief("dial unix /run/absent.sock: connect: permission denied"), "");
}

TEST_F(Hints, TheNetworksDependsOnItsMode) {
  const char* const output = "curl: (6) Could not resolve host: example.com";
  EXPECT_EQ(hint(output).cause, "network_off");
  policy.network = Network::proxy;
  EXPECT_EQ(hint(output).cause, "proxy_not_used");
  policy.network = Network::on;
  EXPECT_EQ(hint(output).cause, "");
}

TEST_F(Hints, WindowsPaths) {
  use(Backend::elevated);
  EXPECT_EQ(brief("Access is denied.", {"cmd", "/c", R"(echo x> C:\out\a)"}),
            R"(read_only_path C:\out\a)");
  EXPECT_EQ(brief(R"(PermissionError: [Errno 13] Permission denied: 'C:\\HOME\\.SSH\\id')"),
            R"(credentials C:\HOME\.SSH\id)");
  EXPECT_EQ(brief(R"(Set-Content : Access to the path 'C:\out\a' is denied.)"),
            R"(read_only_path C:\out\a)");
  EXPECT_EQ(brief("fatal: Unable to create 'C:/ws/.git/index.lock': Permission denied"),
            R"(protected_git C:\ws\.git)");
  EXPECT_EQ(brief("Access is denied.", {"cmd", "/c", R"(del C:\ws\in-use)"}), "");
  files.seen.clear();
  EXPECT_EQ(hint(R"(open '\\host\share\a': Access is denied.)").cause, "read_only_path");
  EXPECT_TRUE(files.seen.empty());
}

TEST_F(Hints, SchannelOnlyUnderARestrictedToken) {
  const char* const output =
      "curl: (35) schannel: AcquireCredentialsHandle failed: SEC_E_NO_CREDENTIALS (0x8009030e)";
  for (const Backend backend : {Backend::unelevated, Backend::elevated, Backend::mxc}) {
    use(backend);
    EXPECT_EQ(hint(output).cause, backend == Backend::mxc ? "" : "schannel");
  }
}

TEST_F(Hints, MsysByItsMessageOrItsStatus) {
  use(Backend::mxc);
  EXPECT_EQ(hint(R"(0 [main] bash (1) C:\git\bash.exe: *** fatal error - )"
                 R"(NtCreateDirectoryObject(\BaseNamedObjects\msys-2.0S5-1): 0xC0000022)")
                .cause,
            "msys");
  const auto dll_failed = static_cast<int>(0xC000'0142U);
  files.kinds[at("git/bash.exe")] = FileKind::file;
  EXPECT_EQ(hint("", {R"(C:\git\bash.exe)"}, dll_failed).cause, "");
  files.kinds[at("git/msys-2.0.dll")] = FileKind::file;
  EXPECT_EQ(hint("", {R"(C:\git\bash.exe)"}, dll_failed).cause, "msys");
  EXPECT_EQ(hint("", {R"(C:\git\bash.exe)"}, 1).cause, "");
  use(Backend::unelevated);
  EXPECT_EQ(hint("bash.exe: *** fatal error - couldn't create signal pipe, Win32 error 5").cause,
            "msys");
}

TEST_F(Hints, StoreAliases) {
  use(Backend::elevated);
  for (const char* output :
       {R"(The system cannot execute C:\home\Microsoft\WindowsApps\python.exe.)",
        R"(Error: spawn C:\home\Microsoft\WindowsApps\pwsh.exe EPERM)",
        "Program 'python.exe' failed to run: The file cannot be accessed by the system"}) {
    EXPECT_EQ(hint(output).cause, "store_alias") << output;
  }
  EXPECT_EQ(hint(R"(  File "C:\WindowsApps\lib\a.py", line 1)").cause, "");
}

TEST_F(Hints, HostileOutputGivesABoundedPrintableHint) {
  const Words pieces{"'",           "`",
                     "\"",          "/out/",
                     "/home/.ssh/", ": ",
                     " ",           "\n",
                     "\x1b[",       "\x1b]",
                     "\x1b",        "\xe2\x80\xae",
                     "\x9b",        "\xc2\x9b",
                     "\a",          "é",
                     "\xe2\x80",    "../",
                     "unix:",       "~",
                     "C:\\",        {'\0'},
                     "a",           " EROFS ",
                     " EACCES ",    ": Read-only file system"};
  std::mt19937 random(1);
  int hints = 0;
  for (int round = 0; round < 3000; ++round) {
    use(round % 2 != 0 ? Backend::mxc : Backend::linux_namespaces);
    std::string output;
    for (auto count = random() % 20; count > 0; --count) output += pieces[random() % pieces.size()];
    const Hint found = hint(output, {"tool", output});
    hints += found.cause.empty() ? 0 : 1;
    ASSERT_TRUE(is_showable(found.subject)) << round;
    ASSERT_TRUE(std::ranges::none_of(found.text, [](unsigned char c) { return c < ' '; })) << round;
  }
  EXPECT_GT(hints, 100);

  use(Backend::linux_namespaces);
  std::string flood;
  for (int i = 0; i < 100'000; ++i) flood += fmt::format("x /a{0} /b{0}: Permission denied\n", i);
  EXPECT_EQ(brief(flood), "");
  EXPECT_LE(files.seen.size(), 200U);
}

#ifndef _WIN32
TEST(HintsOfALaunch, CaptureReadsPastItsLimitAndWaitReadsTheArguments) {
  std::string folder = "/var/tmp/cordon-hint-XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  std::filesystem::create_directories(folder + "/ws/hidden");
  ::setenv("CORDON_HOME", (folder + "/home").c_str(), 1);
  const Sandbox sandbox({.cwd = folder + "/ws", .deny = {"hidden"}, .environment = {"LC_ALL=C"}},
                        Sandbox::Launches::one);
  const auto captured = [&](const char* script) {
    return sandbox.capture({.arguments = {"sh", "-c", script}}, {.limit = 10}).value().outcome.hint;
  };
  EXPECT_EQ(captured("seq 99999 >&2; touch ../a").value_or(Hint()).subject, folder + "/a");
  EXPECT_FALSE(captured("touch ../a; true"));
  const Outcome outcome = sandbox.spawn({.arguments = {"ls", "hidden"}}).value()->wait().value();
  EXPECT_EQ(outcome.hint.value_or(Hint()).cause, "denied_path");
  ::unsetenv("CORDON_HOME");
  std::filesystem::remove_all(folder);
}
#endif

TEST(HintText, OnlyPlainUtf8IsShown) {
  EXPECT_TRUE(is_showable("/é/中/😀 x"));
  for (const char* text :
       {"\x1b", "\x7f", "\x9b", "\xc2\x9b", "\xe2\x80\xae", "\xc0\xaf", "\xe4\xb8"})
    EXPECT_FALSE(is_showable(text));
  EXPECT_FALSE(is_showable(std::string(301, 'a')));
}

TEST(HintText, ATailIsTheEndOfAllThatWasAdded) {
  std::mt19937 random(1);
  OutputTail tail;
  std::string all;
  for (int i = 0; i < 200; ++i) {
    const std::string part(random() % (i % 7 == 0 ? 20'000 : 3000), static_cast<char>(i));
    tail.add(part);
    all += part;
    ASSERT_EQ(tail.text(), OutputTail::of(all));
  }
}

}  // namespace
}  // namespace cordon
