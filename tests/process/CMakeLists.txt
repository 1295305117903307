set(system $<IF:$<BOOL:${WIN32}>,win32,posix>)
add_library(process_test_support STATIC launch.cpp ${system}/system.cpp)
target_include_directories(process_test_support PUBLIC ..)
target_link_libraries(process_test_support PUBLIC cordon_core cordon_options)
target_compile_options(process_test_support PUBLIC ${cordon_unoptimised})

add_executable(probe probe.cpp)
target_link_libraries(probe PRIVATE process_test_support)

add_executable(process_tests process_test.cpp $<$<BOOL:${WIN32}>:win32/process_tree_test.cpp>
  $<$<BOOL:${WIN32}>:win32/system_calls_test.cpp>)
target_link_libraries(process_tests PRIVATE cordon_test_options process_test_support)
add_dependencies(process_tests probe)
