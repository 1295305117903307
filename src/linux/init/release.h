#pragma once

// The end of a process tree. Nothing here uses the C library.
namespace cordon::linux_backend {

// A held folder's record is its descriptor in this many decimal digits, a slash, and its name.
inline constexpr int descriptor_digits = 10;

void set_descriptor(char* record, int folder);

// The time of change that marks a file as a placeholder. Whoever writes to it removes the mark.
inline constexpr long stand_in_time = 999'999'990;

// Lets go of a held folder, and removes it if nobody else holds it and it is empty. A file is held
// in the same way, and the record `before` its own is that of its folder.
void release_folder(const char* record, const char* before);

// For init: keeps only /dev, as the root. It may be called again.
void unmount_all();

// For init: waits until it has no child, releases each of `records` from the last, and exits.
[[noreturn]] void outlive_tree(const char* const* records);

}  // namespace cordon::linux_backend
