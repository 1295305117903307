target_sources(cordon_core PRIVATE
  api.cpp backend_choice.cpp capture.cpp disarm.cpp explain.cpp managed_process.cpp sandbox.cpp
  snapshot.cpp uninstall.cpp)
if(WIN32)
  target_sources(cordon_core PRIVATE win32/trap_files.cpp)
else()
  target_sources(cordon_core PRIVATE posix/trap_files.cpp)
endif()
