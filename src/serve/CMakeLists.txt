target_sources(cordon_cli PRIVATE served_command.cpp server.cpp)
if(NOT WIN32)
  target_sources(cordon_cli PRIVATE posix/room.cpp)
endif()
