#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/file_view.h"
#include "base/result.h"
#include "cordon/streams.h"

// Files by handle. Each open shares reading, writing and deleting, and takes folders too. None
// waits long for an oplock, whose holder Windows would wait for without end.
namespace cordon {

// For a Win32 call: taken as it stands, at any length.
std::wstring native_path(const Path& path);

bool is_missing(const Error& error);

enum class Links { keep, follow };  // For the last name.

// Always includes FILE_READ_ATTRIBUTES, as do the next two opens.
Result<Handle> open_path(const Path& path, unsigned long access, Links links = Links::keep);

// As `open_path`, but while it is open nobody can rename or delete the file. `access` must read.
Result<Handle> hold_path(const Path& path, unsigned long access);

// Whether an open failed because another program did not give up its oplock.
bool is_oplocked(const Error& error);

// Opens `name` in the open `folder`, or with an empty name that object anew. Never follows a link.
// `action` is for the error, which names no path.
Result<Handle> open_relative(RawHandle folder, std::wstring_view name, unsigned long access,
                             std::string_view action);

// `NUL`, `CONIN$` and their kin, for reading and writing.
Result<Handle> open_device(std::string_view name);

// For a failed NTSTATUS.
Failure status_error(long status, std::string_view action, std::string_view subject = {});

Result<FileKind> kind_of(RawHandle file);
Result<FileId> id_of(RawHandle file);
// All but `id` and `keeps_acls`.
Result<FileInfo> info_of(RawHandle file);

// Free of links, short names and substituted or mapped drives.
Result<Path> final_path(RawHandle file);

// Names stay UTF-16, since not every one has a UTF-8 form.
using NameVisitor = std::function<void(std::wstring_view name, FileKind kind)>;
Result<> list_folder(RawHandle folder, const NameVisitor& visit);

// Whether a reparse point with these attributes and this tag leads elsewhere. A cloud file, a
// deduplicated file and an app alias do not.
FileKind kind_of(unsigned long attributes, unsigned long reparse_tag);

// As `write_file_atomically`. Without `flush`, a power cut may leave the file damaged.
Result<> replace_file(const Path& file, std::string_view bytes, bool flush);
// With a `draft` that nobody else writes meanwhile. One that a crash has left is replaced.
Result<> replace_file(const Path& file, std::string_view bytes, bool flush, const Path& draft);

}  // namespace cordon
