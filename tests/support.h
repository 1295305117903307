#pragma once

#include <chrono>
#include <stdexcept>
#include <thread>

#include "base/result.h"

namespace cordon::test {

// Ends the test with the error's message.
template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

// Far above what anything takes, and far below the time that the probe's processes would linger.
inline constexpr std::chrono::seconds patience{30};

template <class Condition>
bool eventually(const Condition& holds, std::chrono::seconds within = patience) {
  const auto deadline = std::chrono::steady_clock::now() + within;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace cordon::test
