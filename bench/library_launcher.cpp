// For each line of input, launches /bin/true through the library and prints the milliseconds.
// The arguments are pairs of `--deny` or `--write`, and a rule.
#include <chrono>
#include <iostream>

#include "cordon/cordon.h"

int main(int count, char** arguments) {
  cordon::PolicyRequest request;
  for (int i = 1; i + 1 < count; i += 2) {
    const bool denies = std::string_view(arguments[i]) == "--deny";
    (denies ? request.deny : request.write).emplace_back(arguments[i + 1]);
  }
  const cordon::Sandbox sandbox(std::move(request));
  for (std::string line; std::getline(std::cin, line);) {
    const auto start = std::chrono::steady_clock::now();
    const auto result = sandbox.capture({.arguments = {"/bin/true"}});
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;
    if (!result || result->outcome.code != 0) return 1;
    std::cout << elapsed.count() << '\n' << std::flush;
  }
}
