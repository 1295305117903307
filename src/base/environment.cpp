#include "base/host.h"
#include "base/text.h"

namespace cordon {

std::string Environment::key(std::string_view name) const {
  return style_ == PathStyle::windows ? fold_case(name) : std::string(name);
}

const std::string* Environment::find(std::string_view name) const {
  const auto found = index_.find(key(name));
  return found == index_.end() ? nullptr : &variables_[found->second].value;
}

void Environment::set(std::string_view name, std::string_view value) {
  if (variables_.empty()) {
    constexpr size_t usual_count = 100;
    variables_.reserve(usual_count);
    index_.reserve(usual_count);
  }
  const auto [at, added] = index_.try_emplace(key(name), variables_.size());
  if (added) {
    variables_.push_back({std::string(name), std::string(value)});
  } else {
    variables_[at->second].value = value;
  }
}

void Environment::erase(std::string_view name) {
  const auto erased = index_.extract(key(name));
  if (!erased) return;
  variables_.erase(variables_.begin() + static_cast<std::ptrdiff_t>(erased.mapped()));
  for (auto& [other, position] : index_) position -= position > erased.mapped() ? 1 : 0;
}

}  // namespace cordon
