target_sources(cordon_core PRIVATE hint.cpp paths.cpp text.cpp wait.cpp)
