target_sources(cordon_cli PRIVATE
  agent.cpp diagnosis.cpp exam.cpp file_probes.cpp network_probes.cpp process_probes.cpp
  scratch.cpp selftest.cpp session.cpp sockets.cpp state_probes.cpp tools.cpp)
if(WIN32)
  target_sources(cordon_cli PRIVATE access_cases.cpp win32/actions.cpp win32/descriptors.cpp
    win32/diagnosis.cpp win32/probes.cpp win32/system.cpp)
else()
  target_sources(cordon_cli PRIVATE posix/actions.cpp posix/diagnosis.cpp posix/probes.cpp
    posix/system.cpp)
endif()
