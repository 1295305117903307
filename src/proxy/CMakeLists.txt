target_sources(cordon_core PRIVATE
  link.cpp lookups.cpp proxy.cpp reach.cpp requests.cpp response.cpp session.cpp)
cordon_optimise(link.cpp proxy.cpp requests.cpp response.cpp session.cpp)
# Beast asserts on some input that it goes on to handle, and the command chooses the input.
target_compile_definitions(cordon_core PRIVATE BOOST_DISABLE_ASSERTS)
if(WIN32)
  target_link_libraries(cordon_core PUBLIC ws2_32 mswsock)
endif()
