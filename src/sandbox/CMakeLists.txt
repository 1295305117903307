target_sources(cordon_core PRIVATE
  api.cpp backend_choice.cpp explain.cpp capture.cpp disarm.cpp hint.cpp hint_paths.cpp hint_text.cpp
  hint_wait.cpp managed_process.cpp sandbox.cpp snapshot.cpp uninstall.cpp)
