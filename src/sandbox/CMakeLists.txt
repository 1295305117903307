target_sources(cordon_core PRIVATE
  api.cpp backend_choice.cpp capture.cpp disarm.cpp explain.cpp managed_process.cpp sandbox.cpp
  snapshot.cpp uninstall.cpp)
