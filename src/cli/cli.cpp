#include "cli/cli.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/shortage.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/quantity.h"
#include "policy/hosts.h"
#include "policy/settings.h"
#include "policy/spelling.h"
#include "selftest/agent.h"

#ifdef _WIN32
#include "windows/service/win32/control.h"
#endif

namespace cordon::cli {
namespace {

constexpr std::string_view overview =
    R"(cordon runs a command under a policy: what it may read, write and reach.

Usage:
  cordon run [OPTIONS] -- COMMAND [ARG...]   run a command in the sandbox
  cordon plan [OPTIONS] [--json]             show what `run` would do, and change nothing
  cordon explain [OPTIONS] PATH|HOST...      show the access, and the rule that decides it
  cordon doctor [OPTIONS] [--json]           show which backends can run, and how to fix the rest
  cordon selftest [--backend NAME] [--json]  try every promise for real, on scratch files
  cordon serve                               run commands for another program, over stdio
  cordon clean [--dry-run] [PATH]            undo what launches have left
  cordon setup [--dry-run]                   prepare Windows for the elevated backend
  cordon uninstall [--dry-run]               undo all that setup and launches have made
  cordon --version

With no options a command may read the disk, but for your credentials; it may write the working
directory, but for .git; and it has no network.

Examples:
  cordon run -- make test
  cordon run --allow-domain crates.io --allow-domain '*.crates.io' -- cargo fetch
  cordon run --publish 3000 --deny '**/*.env' -- npm run dev
  cordon explain ~/.ssh/id_ed25519 .git/config

`cordon run --help` lists the options.
)";

// The values that need more than CLI11's conversions, as typed.
struct Words {
  std::optional<std::string> network, backend, timeout, memory, processes;
  std::vector<std::string> allowed_ports, published_ports;
};

void add_value(CLI::App& app, const char* names, const char* type, std::optional<std::string>& into,
               const char* help) {
  app.add_option(
         names, [&into](const CLI::results_t& given) { return into = given.back(), true; }, help)
      ->type_name(type);
}

void add_list(CLI::App& app, const char* names, const char* type, std::vector<std::string>& into,
              const char* help) {
  app.add_option(
         names, [&into](const CLI::results_t& given) { return into = given, true; }, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_backend_option(CLI::App& app, Words& words) {
  add_value(app, "--backend", "NAME", words.backend, "auto, linux, unelevated, elevated or mxc");
}

void add_policy_options(CLI::App& app, PolicyRequest& policy, Words& words) {
  add_value(app, "--config", "FILE", policy.config_file,
            "A Codex config.toml; default: the one in CORDON_HOME");
  add_value(app, "-P,--profile", "NAME", policy.profile,
            "A [permissions.NAME] table, :read-only or :workspace");
  add_value(app, "--profile-json", "FILE", policy.profile_json_file, "A Codex PermissionProfile");
  add_value(app, "-C,--cwd", "DIR", policy.cwd, "Where the command runs, and relative rules start");
  add_list(app, "--workspace", "DIR", policy.workspaces,
           "A workspace root; repeats; default: the working directory");
  add_list(app, "--read", "PATH", policy.read, "Let it read PATH, and not write; repeats");
  add_list(app, "--write", "PATH", policy.write, "Let it read and write PATH; repeats");
  add_list(app, "--deny", "PATH|GLOB", policy.deny, "Hide PATH, or all that GLOB matches; repeats");
  app.add_flag("--allow-commit", policy.allow_commit,
               "Let git add, commit, branch and stash; hooks and config stay read-only");
  add_value(app, "--net", "off|on", words.network, "Whether it has the network");
  add_list(app, "--allow-domain", "HOST", policy.allowed_domains,
           "Let it reach HOST, *.DOMAIN or HOST:PORT through a proxy; repeats");
  add_list(app, "--allow-port", "N", words.allowed_ports,
           "Let it reach that port of this machine's loopback; repeats");
  add_list(app, "--publish", "N", words.published_ports,
           "Let this machine reach that port inside; repeats");
  add_list(app, "--allow-socket", "PATH", policy.allowed_sockets,
           "Let it connect to that Unix socket; repeats");
  add_list(app, "--env", "NAME[=VALUE]", policy.environment, "Keep or set a variable; repeats");
  add_backend_option(app, words);
  add_value(app, "--timeout", "TIME", words.timeout, "Kill the process tree after, say, 30s or 5m");
  add_value(app, "--memory", "SIZE", words.memory, "Bound its memory at, say, 512M or 2G");
  add_value(app, "--max-processes", "N", words.processes,
            "Bound how many processes it has at once");
}

void add_setup_options(CLI::App& app, Options& options, bool is_setup) {
  app.add_flag("--dry-run", options.dry_run, "Only show what would be done");
  add_value(app, "--user", "NAME", options.user,
            "For this user, from an administrator's shell; never prompts");
  add_value(app, "--reply-to", "", options.reply_to, "");
  app.get_option("--reply-to")->group("");
  if (!is_setup) return;
  add_value(app, "--proxy-ports", "FIRST-LAST", options.proxy_ports,
            "The loopback ports that proxies may use");
  app.add_flag("--service", options.service, "Also add a service that sets users up without UAC");
}

template <class T, class Parse>
Result<> convert(const char* flag, const std::optional<std::string>& word, Parse parse, T& into) {
  if (!word) return {};
  auto value = parse(*word);
  if (!value) return in_context(flag, value.error());
  into = *value;
  return {};
}

Result<> check_choice(std::string_view word, std::string_view choices) {
  if (is_one_of(word, choices)) return {};
  return fail("it cannot be `{}`; {}", word, suggest(word, choices));
}

Result<> convert_all(const Words& words, PolicyRequest& policy) {
  const auto network = [](std::string_view word) -> Result<Network> {
    CORDON_TRY(check_choice(word, "off on"));
    return word == "on" ? Network::on : Network::off;
  };
  const auto backend = [](std::string_view word) -> Result<Backend> {
    CORDON_TRY(check_choice(word, "auto linux unelevated elevated mxc"));
    return backend_named(word);
  };
  for (const std::string& word : words.allowed_ports) {
    CORDON_TRY(convert("--allow-port", word, parse_port, policy.allowed_ports.emplace_back()));
  }
  for (const std::string& word : words.published_ports) {
    CORDON_TRY(convert("--publish", word, parse_port, policy.published_ports.emplace_back()));
  }
  CORDON_TRY(convert("--net", words.network, network, policy.network));
  CORDON_TRY(convert("--backend", words.backend, backend, policy.backend));
  CORDON_TRY(convert("--timeout", words.timeout, parse_duration, policy.limits.timeout));
  CORDON_TRY(convert("--memory", words.memory, parse_size, policy.limits.memory_bytes));
  return convert("--max-processes", words.processes, parse_count, policy.limits.processes);
}

struct Subcommand {
  std::string_view name;
  const char* summary;
  const char* usage;
  Result<int> (*act)(const Options&);
};

constexpr Subcommand subcommands[] = {
    {"run",
     "Runs a command in the sandbox. Exits with its status; 124 on timeout, 125 when cordon\n"
     "refuses or fails, 126 or 127 when the command cannot be run or found.\n",
     "-- COMMAND [ARG...]", run},
    {"plan", "Shows the rules, how far each is enforced, and every change that `run` would make.\n",
     "", plan},
    {"explain", "Shows the access to each path or host, and the rule that decides it.\n",
     "PATH|HOST...", explain},
    {"doctor",
     "Shows which backends this machine can run, what is in the way of the others, and the fix.\n"
     "It changes nothing. Exits with 1 if `run` would be refused.\n",
     "", doctor},
    {"selftest",
     "Tries every promise for real, on loopback listeners and scratch files of its own, which it\n"
     "makes in FOLDER if that is given. Exits with 1 if a probe fails.\n",
     "[FOLDER]", run_selftest},
    {"serve", "Runs commands for another program, which sends frames to stdin and reads stdout.\n",
     "", serve},
    {"clean",
     "Undoes what launches have left, except for what a running command uses.\n"
     "With PATH, only for that folder and those in it.\n",
     "[PATH]", clean},
    {"setup",
     "Makes the accounts, groups and network filters of Windows' elevated backend, behind one UAC\n"
     "prompt. Running it again repairs them.\n",
     "", setup},
    {"uninstall", "Removes all that setup and launches have made. Your config stays.\n", "",
     uninstall},
};

class Help final : public CLI::Formatter {
 public:
  explicit Help(const Subcommand& subcommand) : subcommand_(subcommand) { column_width(28); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return fmt::format("Usage: cordon {} [OPTIONS] {}\n", subcommand_.name, subcommand_.usage);
  }

 private:
  const Subcommand& subcommand_;
};

// Only the chosen subcommand's parser is built, and none for no options, since every launch pays.
Result<int> parse_and_act(const Subcommand& subcommand, std::vector<std::string> arguments) {
  Options options;
  Words words;
  const bool takes_command = subcommand.act == run || subcommand.act == plan;
  if (takes_command && !arguments.empty() && arguments.front() == "--") {
    options.operands.assign(arguments.begin() + 1, arguments.end());
    return subcommand.act(options);
  }
  CLI::App app(subcommand.summary);
  app.formatter(std::make_shared<Help>(subcommand));
  app.allow_windows_style_options(false)->allow_extras()->prefix_command(takes_command);
  if (subcommand.act == clean) {
    app.add_flag("--dry-run", options.dry_run, "Only show what would be undone");
  } else if (subcommand.act == setup || subcommand.act == uninstall) {
    add_setup_options(app, options, subcommand.act == setup);
  } else if (subcommand.act == run_selftest) {
    add_backend_option(app, words);
    app.add_flag("--json", options.json, "Print JSON");
  } else if (subcommand.act != serve) {
    add_policy_options(app, options.policy, words);
    if (subcommand.act != doctor)
      app.add_flag("--tty", options.tty, "Give it a terminal although cordon is not on one");
    if (subcommand.act != run) app.add_flag("--json", options.json, "Print JSON");
  }
  if (takes_command || subcommand.act == serve || subcommand.act == run_selftest) {
    app.add_flag("--skip-enforcement-check", options.skip_enforcement_check,
                 "For tests under Wine: run although Windows does not confine");
  }

  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return print(app.help());
  } catch (const CLI::ParseError& error) {
    return fail("{}; see `cordon {} --help`", error.what(), subcommand.name);
  }
  // CLI11 leaves unknown options and the `--` among the operands.
  options.operands = app.remaining();
  for (auto at = options.operands.begin(); at != options.operands.end(); ++at) {
    if (*at == "--") {
      options.operands.erase(at);
      break;
    }
    if (at->starts_with('-'))
      return fail("unknown option `{}`; see `cordon {} --help`", *at, subcommand.name);
    if (takes_command) break;
  }
  CORDON_TRY(convert_all(words, options.policy));
  return subcommand.act(options);
}

Result<int> dispatch(std::vector<std::string> arguments) {
  if (arguments.empty())
    return fail("name a subcommand, as in `cordon run -- make`; see `cordon --help`");
  const std::string name = std::move(arguments.front());
  arguments.erase(arguments.begin());
  std::string names;
  for (const Subcommand& subcommand : subcommands) {
    if (name == subcommand.name) return parse_and_act(subcommand, std::move(arguments));
    names.append(subcommand.name).push_back(' ');
  }
#ifdef _WIN32
  if (name == windows::service::subcommand) return service();
#endif
  if (name == selftest::agent_subcommand) return selftest::run_agent(arguments);
  if (name == "--run-as-windows-sandbox") return wrapper(std::move(arguments));
  if (is_one_of(name, "--help -h help")) return print(overview);
  if (name == "--version") return print("cordon " CORDON_VERSION "\n");
  return fail("unknown subcommand `{}`; {}", name, suggest(name, names));
}

}  // namespace
}  // namespace cordon::cli

int cordon::run_cli(std::vector<std::string> arguments) {
  Result<int> status;
  try {
    status = cli::dispatch(std::move(arguments));
  } catch (const std::exception& error) {
    status = explain_exception(error);
  }
  if (status) return *status;
  cli::say(status.error().message);
  switch (status.error().kind) {
    case ErrorKind::command_not_found:
      return 127;
    case ErrorKind::command_not_runnable:
      return 126;
    default:
      return 125;
  }
}
