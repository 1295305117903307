#include "hint/hint.h"

#include <algorithm>
#include <span>

#include "base/text.h"
#include "hint/paths.h"
#include "hint/text.h"
#include "windows/plan/mxc_advice.h"
#include "windows/plan/program_lookup.h"

namespace cordon {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t most_arguments = 100;
// A cause may come a few lines after the path that it is about, as in Rust's and Java's errors.
constexpr size_t lines_of_context = 2;

constexpr std::pair<std::string_view, Complaint> complaints[] = {
    // Node.js reports the second for a folder that it makes along with its parents.
    {"read-only file system|erofs|enoent: no such file or directory, mkdir", Complaint::read_only},
    {"permission denied|eacces|eperm|operation not permitted|access is denied|access denied|"
     "is denied",
     Complaint::denied},
    {"no such file or directory|no such file|enoent|cannot find|not found|does not exist",
     Complaint::missing},
    {"cannot connect|can't connect|failed to connect|could not connect|error connecting|"
     "connection refused|econnrefused",
     Complaint::no_connection}};

constexpr std::string_view no_route =
    "could not resolve host|could not resolve hostname|couldn't resolve host|"
    "temporary failure in name resolution|temporary failure resolving|name or service not known|"
    "failed to lookup address|getaddrinfo failed|no such host|unknownhostexception|eai_again|"
    "enotfound|network is unreachable|enetunreach|err_internet_disconnected|"
    "err_name_not_resolved";
// Windows' filters give WSAEACCES, and the unelevated backend names a proxy that is not there.
constexpr std::string_view no_route_on_windows =
    "forbidden by its access permissions|127.0.0.1 port 9 after|127.0.0.1 port 9:";

class Finder {
 public:
  Finder(const Launched& launch, FileView& files)
      : launch_(launch), files_(files), style_(files.style()), paths_(launch, files) {
    const std::vector<std::string>& arguments = launch.arguments;
    for (size_t i = 1; i < arguments.size() && i < most_arguments; ++i) {
      // The command is not meant to read these.
      if (arguments[i - 1] == "-o" || arguments[i - 1].contains("exclude")) continue;
      const auto names = paths_in_argument(arguments[i], style_);
      given_.insert(given_.end(), names.begin(), names.end());
    }
  }

  std::optional<Hint> find(std::string_view output, int status) {
    const std::vector<OutputLine> lines = last_lines(output);
    // What is particular comes before a denial, which may only follow from it.
    if (style_ == PathStyle::windows) {
      for (const OutputLine& line : lines) {
        if (auto hint = from_windows_message(line)) return hint;
      }
      if (auto hint = from_windows_program(status)) return hint;
    }
    for (size_t i = 0; i < lines.size(); ++i) {
      if (auto hint = from_network_message(lines[i])) return hint;
      if (auto hint = from_complaint(std::span(lines).subspan(i))) return hint;
    }
    return from_arguments(lines);
  }

 private:
  bool is_given(std::string_view name) const { return std::ranges::count(given_, name) != 0; }

  std::optional<Hint> first_about(std::span<const std::string_view> names, Complaint complaint) {
    for (const std::string_view name : names) {
      if (auto hint = paths_.about(name, complaint, is_given(name))) return hint;
    }
    return std::nullopt;
  }

  // `lines` starts with the one to read, and goes back from there.
  std::optional<Hint> from_complaint(std::span<const OutputLine> lines) {
    const OutputLine& line = lines[0];
    // Where commits are allowed, git finds the lock's placeholder, and says that the file exists.
    if (line.says("could not lock config file") && line.says("file exists")) {
      const auto names = paths_in_message(line.text, line.find("file exists"), style_);
      if (names.empty()) return std::nullopt;
      return paths_.about(fmt::format("{}.lock", names[0]),
                          style_ == PathStyle::posix ? Complaint::read_only : Complaint::denied,
                          false);
    }
    for (const auto& [phrases, complaint] : complaints) {
      const size_t at = line.find(phrases);
      if (at == npos) continue;
      auto names = paths_in_message(line.text, at, style_);
      const bool is_refusal = complaint == Complaint::read_only || complaint == Complaint::denied;
      if (names.empty() && is_refusal) {
        for (size_t i = 1; names.empty() && i < lines.size() && i <= lines_of_context; ++i) {
          if (lines[i].says("error|failed|cannot|unable|could not"))
            names = paths_in_message(lines[i].text, npos, style_);
        }
        // What a command writes to is usually named last.
        if (names.empty()) names.assign(given_.rbegin(), given_.rend());
      }
      if (complaint == Complaint::denied) {
        if (auto hint = first_about(names, Complaint::no_connection)) return hint;
      }
      return first_about(names, complaint);
    }
    return std::nullopt;
  }

  // For a command that said nothing, or said it in another language.
  std::optional<Hint> from_arguments(std::span<const OutputLine> lines) {
    for (const std::string_view name : given_) {
      const auto complains = [&](const OutputLine& line) {
        return line.text.contains(fmt::format(" {}: ", name)) ||
               line.text.contains(fmt::format("'{}'", name));
      };
      if (!lines.empty() && !complains(lines[0])) continue;
      if (auto hint = paths_.about(name, Complaint::unknown, true)) return hint;
    }
    return std::nullopt;
  }

  std::optional<Hint> from_network_message(const OutputLine& line) const {
    const Policy& policy = *launch_.policy;
    if (policy.network == Network::on) return std::nullopt;
    if (!line.says(no_route) && (style_ != PathStyle::windows || !line.says(no_route_on_windows)))
      return std::nullopt;
    if (policy.network == Network::proxy) {
      return Hint{"proxy_not_used", "network",
                  fmt::format("the only way out is cordon's proxy ({}), and the command seems not "
                              "to use it; have it read HTTPS_PROXY, or pass --net on in place of "
                              "the host rules",
                              policy.network_origin)};
    }
    const bool has_proxy = launch_.backend != Backend::unelevated;
    return Hint{
        "network_off", "network",
        fmt::format("the network is off ({}); {}--net on allows every host", policy.network_origin,
                    has_proxy ? "--allow-domain HOST allows one host, and " : "")};
  }

  std::optional<Hint> from_windows_message(const OutputLine& line) const {
    const bool restricted = launch_.backend != Backend::mxc;
    if (restricted && line.says("sec_e_no_credentials|0x8009030e|no credentials are available in "
                                "the security package")) {
      return Hint{"schannel", "Schannel",
                  "Windows' own TLS does not work under a restricted token; use a client with "
                  "OpenSSL (for git, `-c http.sslBackend=openssl`), or --backend mxc"};
    }
    if (line.says("*** fatal error") && line.says("0xc0000022|win32 error 5")) return msys();
    // ERROR_CANT_ACCESS_FILE is what an alias gives to one who may not follow it.
    const bool is_alias =
        line.says("failed to run") && line.says("cannot be accessed by the system");
    if (is_alias || (line.lower.contains("\\windowsapps\\") &&
                     line.says("denied|cannot be accessed|cannot execute|failed to run|eperm"))) {
      return store_app();
    }
    return std::nullopt;
  }

  // These end before they can print.
  std::optional<Hint> from_windows_program(int status) const {
    constexpr auto dll_failed_to_start = static_cast<int>(0xC000'0142U);
    const Policy& policy = *launch_.policy;
    if (status != dll_failed_to_start || launch_.arguments.empty()) return std::nullopt;
    const auto program = windows::find_windows_program(launch_.arguments[0], policy.environment,
                                                       policy.cwd, policy.cwd, files_);
    if (!program) return std::nullopt;
    if (windows::is_store_app(*program)) return store_app();
    return windows::known_mxc_trouble(*program, files_) ? std::optional(msys()) : std::nullopt;
  }

  Hint msys() const {
    return {"msys", "MSYS",
            fmt::format("Git Bash, MSYS2 and Cygwin programs do not start on the {} backend; use "
                        "cmd or PowerShell{}, or cordon for Linux in WSL",
                        name_of(launch_.backend),
                        launch_.backend == Backend::elevated ? "" : ", --backend elevated")};
  }

  static Hint store_app() {
    return {"store_alias", "WindowsApps",
            "Store apps and their aliases in WindowsApps do not start in a sandbox; install the "
            "program from another source, and put it earlier in PATH"};
  }

  const Launched& launch_;
  FileView& files_;
  const PathStyle style_;
  PathHints paths_;
  std::vector<std::string_view> given_;  // What could be paths in the arguments.
};

}  // namespace

bool has_failed(const Outcome& outcome) {
  constexpr int aborted = 6;  // SIGABRT, which is how an uncaught exception ends.
  return outcome.ending == Ending::exited
             ? outcome.code != 0
             : outcome.ending == Ending::signalled && outcome.code == aborted;
}

std::optional<Hint> find_hint(const Launched& launch, const Outcome& outcome,
                              std::string_view output, FileView& files) {
  if (!has_failed(outcome)) return std::nullopt;
  std::optional<Hint> hint = Finder(launch, files).find(output, outcome.code);
  // A rule's path and origin may hold a name that a command chose earlier.
  if (hint) *hint = {hint->cause, printable(hint->subject), printable(hint->text)};
  return hint;
}

}  // namespace cordon
