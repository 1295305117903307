add_library(access_model STATIC access_check.cpp oracle.cpp scene.cpp world.cpp)
target_include_directories(access_model PUBLIC ..)
target_link_libraries(access_model PUBLIC cordon_core cordon_options)
target_compile_options(access_model PRIVATE -O1)

add_executable(model_tests access_cases_test.cpp caches_test.cpp commits_test.cpp config_test.cpp
  file_rules_test.cpp ${PROJECT_SOURCE_DIR}/src/selftest/access_cases.cpp)
target_link_libraries(model_tests PRIVATE access_model cordon_test_options)

add_executable(model_access_check access_check_main.cpp)
target_link_libraries(model_access_check PRIVATE access_model)
