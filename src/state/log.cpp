#include "state/log.h"

#include <algorithm>
#include <chrono>
#include <functional>

#include "base/digest.h"
#include "base/files.h"
#include "base/json.h"
#include "policy/variables.h"

namespace cordon {
namespace {

constexpr size_t days_kept = 90;
constexpr size_t max_rules_listed = 100;
constexpr size_t max_argument_size = 4096;
constexpr size_t shortest_secret = 6;

// UTC, as in 2000-01-31T23:59:59.999999Z. The C library would read time zone files for this.
std::string timestamp() {
  using namespace std::chrono;
  const auto now = floor<microseconds>(system_clock::now());
  const year_month_day date(floor<days>(now));
  const hh_mm_ss time(now - floor<days>(now));
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", int(date.year()),
                     unsigned(date.month()), unsigned(date.day()), time.hours().count(),
                     time.minutes().count(), time.seconds().count(), time.subseconds().count());
}

// Takes out what is likely to be a password: `user:password@` in a URL, the value after a name
// like a secret's, and the value of such a variable.
std::string redacted(std::string text, std::string_view previous,
                     const std::vector<std::string_view>& secrets) {
  constexpr std::string_view mask = "***";
  if (previous.starts_with('-') && !previous.contains('=') && looks_secret(previous))
    return std::string(mask);
  for (const std::string_view value : secrets) {
    for (size_t at = 0; (at = text.find(value, at)) != std::string::npos;)
      text.replace(at, value.size(), mask);
  }
  text.resize(std::min(text.size(), max_argument_size));
  for (size_t at = 0; (at = text.find_first_of("=:", at)) != std::string::npos; ++at) {
    const size_t name = text.find_last_of(" \t\n=:&?", at - std::min<size_t>(at, 1)) + 1;
    if (text.compare(at, 3, "://") == 0) {
      // A password may hold an `@` itself.
      const size_t end = text.rfind('@', text.find_first_of("/ ", at + 3));
      if (end != std::string::npos && end > at) text.replace(at + 3, end - at - 3, mask);
    } else if (name < at && looks_secret(std::string_view(text).substr(name, at - name))) {
      return text.replace(at + 1, std::string::npos, mask);
    }
  }
  return text;
}

}  // namespace

Result<> remove_old_logs(const StateFolders& state, size_t kept, FileView& files) {
  std::vector<std::string> days;
  CORDON_TRY(files.list(state.logs, [&](std::string_view name, FileKind) {
    if (name.starts_with("cordon-") && name.ends_with(".log")) days.emplace_back(name);
  }));
  std::ranges::sort(days, std::greater());
  for (size_t i = kept; i < days.size(); ++i) CORDON_TRY(remove_tree(state.logs.child(days[i])));
  return {};
}

LaunchLog::LaunchLog(const Policy& policy, const Environment& callers_variables, Backend backend,
                     std::span<const std::string> arguments, FileView& files) {
  const std::string time = timestamp();
  const Path file = policy.state.logs.child(fmt::format("cordon-{}.log", time.substr(0, 10)));
  const auto before = files.info(file);
  if (auto opened = open_for_append(file)) file_ = *std::move(opened);
  if (!file_) return;
  if (before && before->kind == FileKind::missing) {
    (void)remove_old_logs(policy.state, days_kept, files);
  }
  launch_ = digest_name(fmt::format("{} {}", time, static_cast<const void*>(&time))).substr(0, 12);

  size_t longest = 0;
  for (const std::string& argument : arguments) longest = std::max(longest, argument.size());
  std::vector<std::string_view> secrets;
  for (const Environment* environment : {&callers_variables, &policy.environment}) {
    for (const auto& [name, value] : environment->variables()) {
      if (value.size() >= shortest_secret && value.size() <= longest && looks_secret(name))
        secrets.emplace_back(value);
    }
  }
  JsonWriter line;
  line.begin_object().field("time", time).field("launch", launch_).field("event", "start");
  line.key("command").begin_array();
  std::string_view previous;
  for (const std::string& argument : arguments) {
    line.value(redacted(argument, std::exchange(previous, argument), secrets));
  }
  line.end_array().field("cwd", policy.cwd.text()).field("backend", name_of(backend));
  line.field("network", name_of(policy.network))
      .field("everything", name_of(policy.everything.access));
  line.key("rules").begin_object();
  size_t count = 0;
  for (const auto& [path, rule] : policy.rules) {
    if (rule.role != Role::written && rule.role != Role::glob_match) continue;
    if (++count <= max_rules_listed) line.field(path.text(), name_of(rule.access));
  }
  line.end_object().field("rule_count", static_cast<std::int64_t>(count)).end_object();
  if (!write_all(file_.get(), line.text() + '\n')) file_.close();
}

void LaunchLog::blocked(const BlockedHost& host) const {
  if (!file_) return;
  JsonWriter line;
  line.begin_object().field("time", timestamp()).field("launch", launch_).field("event", "blocked");
  line.field("host", host.host).field("reason", host.reason);
  static_cast<void>(write_all(file_.get(), line.end_object().text() + '\n'));
}

void LaunchLog::ended(const Result<Outcome>& outcome) const {
  if (!file_) return;
  JsonWriter line;
  line.begin_object().field("time", timestamp()).field("launch", launch_).field("event", "end");
  if (outcome) {
    line.field("ending", name_of(outcome->ending)).field("code", std::int64_t{outcome->code});
  } else {
    line.field("ending", "failed");
  }
  const std::string& problem = outcome ? outcome->problem : outcome.error().message;
  if (!problem.empty()) line.field("problem", problem);
  static_cast<void>(write_all(file_.get(), line.end_object().text() + '\n'));
}

}  // namespace cordon
