#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "model/world.h"
#include "policy/resolve.h"
#include "windows/apply/ledger.h"
#include "windows/plan/runner_plan.h"

namespace cordon::windows::model {

enum class Mode { unelevated, unlabelled, elevated };

struct Request {
  std::string workspace;
  Mode mode = Mode::unelevated;
  std::vector<std::string> read;
  std::vector<std::string> write;
  std::vector<std::string> deny;
  std::string profile = ":workspace";  // Or `listed`, which reads nothing but what is named.
  bool allow_commit = false;
};

struct Launch {
  Mode mode = Mode::unelevated;
  Policy policy;
  FilePlan plan;
  Sid sid;
  CommandPlan command;  // If it is elevated.
  Token token;
  std::vector<std::string> notices;
  std::vector<Path> denied_by_others;
};

inline Sid local_binding_group() { return account(2100); }
// What a logon gives the runner.
Token account_token(const SandboxAccounts& accounts);
Token token_from(const TokenPlan& plan, Token base);

// Runs the product's resolver, planners and ledger on a `World`.
class Scene {
 public:
  Result<Policy> resolve(const Request& request);
  Result<Launch*> start(const Request& request);
  void end(const Launch* launch);
  void end_all();
  Result<std::vector<Step>> clean(const std::optional<Path>& below = {}, bool dry_run = false);
  Result<Ledger> ledger(Notify notify = {});

  World world;
  std::list<Launch> live;
  std::function<void(FilePlan&)> tamper;  // To show that the tests can fail.
  SandboxAccounts accounts{
      account(2000), account(2001), account(2002), {account(2003), account(2004), account(2005)}};
};

// Where the model's verdicts for `launch` differ from its policy, beyond what its plan admits.
std::vector<std::string> disagreements(Scene& scene, const Launch& launch);

bool may_delete(const World& world, const Token& token, const Path& path,
                Descriptor Object::* which = &Object::descriptor);

struct Tally {
  size_t launches = 0;
  size_t refusals = 0;
  size_t paths = 0;
};

// A random tree, then random launches in turn and at once, cleans and new files, and a last clean.
// Returns the first disagreements.
std::vector<std::string> play(unsigned seed, Scene& scene, const std::vector<Mode>& modes,
                              Tally& tally);

}  // namespace cordon::windows::model
