#pragma once

#include <dirent.h>

#include "linux/init/raw_syscall.h"

namespace cordon::linux_backend {

// Gives `visit` each entry from the folder's position on, without the C library. Returns 0 or
// -errno.
template <class Visit>
long for_each_entry(int folder, const Visit& visit) {
  alignas(dirent64) char entries[2048];
  for (;;) {
    const long size = raw_syscall(SYS_getdents64, folder, &entries[0], sizeof entries);
    if (size <= 0) return size;
    for (const char* at = &entries[0]; at < &entries[size];) {
      const auto& entry = *reinterpret_cast<const dirent64*>(at);
      at += entry.d_reclen;
      visit(entry);
    }
  }
}

}  // namespace cordon::linux_backend
