# A header here must not share its name with one of the kernel's <linux/...>, which it would hide.
target_sources(cordon_core PRIVATE
  backend.cpp
  cgroups.cpp
  clean.cpp
  cores.cpp
  doors.cpp
  failure.cpp
  footprint.cpp
  init_process.cpp
  journal.cpp
  limit_plan.cpp
  plan.cpp
  process.cpp
  program.cpp
  report.cpp
  spares.cpp
  streams.cpp
  init/command.cpp
  init/file_tree.cpp
  init/init.cpp
  init/landlock.cpp
  init/own_mounts.cpp)
cordon_optimise(plan.cpp)

# Code that runs without thread-local storage, so no canary and no call into the C library.
add_library(cordon_freestanding INTERFACE)
target_link_libraries(cordon_freestanding INTERFACE cordon_options)
target_compile_options(cordon_freestanding INTERFACE
  -O2 -fno-builtin -fno-stack-protector -fno-exceptions -fno-sanitize=all)

add_library(cordon_outliving OBJECT init/connector.cpp init/release.cpp init/task_files.cpp)
target_link_libraries(cordon_outliving PRIVATE cordon_freestanding)

add_executable(cordon_linger init/linger_main.cpp $<TARGET_OBJECTS:cordon_outliving>)
target_link_libraries(cordon_linger PRIVATE cordon_freestanding)
target_link_options(cordon_linger PRIVATE -static -nostdlib -s -fno-sanitize=all)

find_library(CORDON_SECCOMP_LIBRARY seccomp REQUIRED)
add_executable(cordon_filter_writer init/filter_main.cpp)
target_link_libraries(cordon_filter_writer PRIVATE cordon_options ${CORDON_SECCOMP_LIBRARY})

set(embed_dir ${CMAKE_CURRENT_BINARY_DIR})
set_target_properties(cordon_linger cordon_filter_writer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${embed_dir})
# A compiler cache does not see `.incbin`, so the files' hashes go into a header as well.
add_custom_command(OUTPUT embedded_hashes.h
  COMMAND cordon_filter_writer
  COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/hash_embedded.cmake
  DEPENDS cordon_filter_writer cordon_linger)

add_library(cordon_init OBJECT
  init/channel.cpp init/embedded.cpp init/supervisor.cpp embedded_hashes.h)
target_link_libraries(cordon_init PRIVATE cordon_freestanding)
target_include_directories(cordon_init PRIVATE ${embed_dir})
target_compile_definitions(cordon_init PRIVATE CORDON_EMBED_DIR="${embed_dir}")
target_sources(cordon_core PRIVATE $<TARGET_OBJECTS:cordon_init> $<TARGET_OBJECTS:cordon_outliving>)
