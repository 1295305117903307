target_sources(cordon_core PRIVATE address.cpp digest.cpp environment.cpp fmt.cpp json.cpp path.cpp result.cpp shortage.cpp text.cpp windows_path.cpp)
if(WIN32)
  target_sources(cordon_core PRIVATE
    win32/file_handle.cpp
    win32/file_view.cpp
    win32/files.cpp
    win32/fold_case.cpp
    win32/handle.cpp
    win32/host.cpp
    win32/system_path.cpp
    win32/wide.cpp)
  target_link_libraries(cordon_core PUBLIC ntdll userenv)
else()
  target_sources(cordon_core PRIVATE
    posix/file_view.cpp
    posix/files.cpp
    posix/fold_case.cpp
    posix/folder.cpp
    posix/handle.cpp
    posix/host.cpp
    posix/mount_table.cpp)
endif()
# Each of these runs for every path or variable of a launch.
cordon_optimise(environment.cpp path.cpp text.cpp posix/file_view.cpp posix/fold_case.cpp
  posix/folder.cpp posix/mount_table.cpp)
