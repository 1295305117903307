#include "base/text.h"
#include "selftest/probes.h"

namespace cordon::selftest {
namespace {

// Command lines that print a line and change nothing.
constexpr std::string_view everywhere =
    "git --version,node --version,cargo --version,go version,java -version,dotnet --version,"
    "cmake --version,ninja --version,make --version,gcc --version,clang --version,curl --version,"
    "bash --version,pwsh -NoProfile -Command $PSVersionTable.PSVersion.ToString(),";
constexpr std::string_view on_linux = "python3 --version";
constexpr std::string_view on_windows =
    "python --version,cmd /d /c ver,"
    "powershell -NoProfile -Command $PSVersionTable.PSVersion.ToString()";

std::string first_line(const Captured& done) {
  const std::string both = done.out.text + '\n' + done.err.text;
  const auto lines = split(both, "\r\n");
  return lines.empty() ? "" : std::string(trim(lines.front()).substr(0, 160));
}

}  // namespace

void list_tools(Exam& exam) {
  constexpr bool is_windows = host_path_style == PathStyle::windows;
  PolicyRequest request = exam.policy();
  request.limits.timeout = patience;
  // Version managers find their toolchains through the real home.
  request.environment = {fmt::format("{}={}", is_windows ? "USERPROFILE" : "HOME", exam.host.home),
                         "RUSTUP_AUTO_INSTALL=0"};
  const Sandbox sandbox(request, Sandbox::Launches::one);
  const std::string lines = fmt::format("{}{}", everywhere, is_windows ? on_windows : on_linux);
  for (const std::string_view line : split(lines, ",")) {
    const auto words = split(line, " ");
    const Result<Captured> done = sandbox.capture(exam.command({words.begin(), words.end()}));
    if (!done && done.error().kind == ErrorKind::command_not_found) continue;
    Tool tool{std::string(words.front())};
    tool.starts = done && done->outcome.ending == Ending::exited && done->outcome.code == 0;
    tool.detail = done ? first_line(*done) : done.error().message;
    if (done && !tool.starts)
      tool.detail = fmt::format("{}: {}", describe(done->outcome), tool.detail);
    exam.report.tools.push_back(std::move(tool));
  }
}

}  // namespace cordon::selftest
