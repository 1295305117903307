#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "selftest/agent.h"

// What selftest needs of each system.
namespace cordon::selftest {

// Among them, on both: create, write, mkdir, delete, rmdir, rename, hard-link, link-folder, chmod,
// own, private-folder and open-process.
std::span<const Action> system_actions();

// This process's token, or its capabilities and filters.
std::string describe_confinement();

// The owner and the mode, or the security descriptor. It does not follow a link.
Result<std::string> permissions_of(const Path& path);

// Where the scratch folder goes, unless the user names a place.
Result<Path> usual_scratch_parent();

// A new folder that inherits no permissions.
enum class OpenTo { user, everyone };
Result<> make_folder(const Path& folder, OpenTo whom);

// A program that a command may run as the agent. It may be put below `home`.
Result<Path> provide_agent(const Path& executable, const Path& home);

// In this process. An empty value removes it.
void set_variable(const char* name, const std::string& value);

// A process that is as confined as this one. Destroying the object kills it.
class Child {
 public:
  enum class Console { shared, none };

  static Result<Child> start(const Path& program, const std::vector<std::string>& arguments,
                             RawHandle input, RawHandle output, Console console = Console::shared);
  Child(Child&&) = default;
  ~Child();

  // Returns its exit status. Another thread may call `kill` meanwhile.
  int wait() const;
  void kill() const;
  void let_live() { process_.close(); }

 private:
  explicit Child(Handle process) : process_(std::move(process)) {}

  Handle process_;
};

unsigned own_process_id();

}  // namespace cordon::selftest
