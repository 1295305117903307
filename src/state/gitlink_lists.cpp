#include "state/gitlink_lists.h"

#include "base/files.h"

namespace cordon {

// Without a flush, since a list's own digest shows whether it is whole.
void keep_gitlink_lists(const Policy& policy) {
  for (const auto& [file, text] : policy.gitlink_lists) {
    if (!remove_tree(file)) continue;
    if (const auto opened = open_for_append(file))
      static_cast<void>(write_all(opened->get(), text));
  }
}

}  // namespace cordon
