#pragma once

#include <functional>
#include <string>
#include <vector>

#include "windows/setup/installation.h"

// Wine has no accounts and no CreateProcessWithLogonW. Under Wine, a program that links this gets
// one that checks its arguments as Microsoft's page says, and starts the program as Wine's one
// user. Its state is in the registry, for all processes of the prefix.
namespace cordon::windows::stand_in {

// Stores a marker and passwords as setup would, with the build's cordon.exe as the runner.
Installation install(const std::function<void(Installation&)>& change = {});
void uninstall();

// What becomes of the next logons, a word each: a Win32 error to fail with, `real`, `brief` for a
// real runner that leaves after two idle seconds, or a fault for `faulty_runner`. After the last
// they are real.
void script(const std::vector<std::string>& words);
// As an administrator might, behind setup's back.
void reset_passwords();
// The account of every call since `install`, failed ones too.
std::vector<std::string> logons();
unsigned long latest_runner();

// The rest of `runner_tests.exe faulty-runner FAULT PIPE`.
int faulty_runner(const std::string& fault, const std::string& pipe_name);

}  // namespace cordon::windows::stand_in
