#pragma once

// Another task's descriptors and folders, reached through /proc without the C library.
namespace cordon::linux_backend {

// Owns a descriptor, or holds the -errno of the call that should have made one.
class RawFile {
 public:
  explicit RawFile(long result) : fd_(static_cast<int>(result)) {}
  RawFile(const RawFile&) = delete;
  ~RawFile();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

// `/proc/TASK/NAME`, and a number after that unless it is negative. Task 0 is this one.
class ProcPath {
 public:
  ProcPath(int task, const char* name, int number = -1);
  const char* text() const { return &text_[0]; }

 private:
  char text_[48];
};

// The digits that `text` begins with, which it is moved past.
int take_number(const char*& text);
// Moves `text` past `prefix`, if it begins with that.
bool take_prefix(const char*& text, const char* prefix);

// A field of the task's `status` file, such as "Tgid:\t"; 0 if it cannot be read.
int status_number(int task, const char* field);
RawFile copy_descriptor(int task, int fd);
// An O_PATH descriptor for what `path` means to the task.
RawFile find_as(int task, const char* path);

}  // namespace cordon::linux_backend
