# For the presets `address` and `thread`.
#
# Init and the command's process are clones in the caller's memory. They share its thread-local
# storage, where a sanitizer keeps its state, and their stacks are on its heap. So in their files
# the thread sanitizer checks nothing, and the address sanitizer all but the stack. Nothing is
# checked in the freestanding code that init runs once the command has started.
set(init ${PROJECT_SOURCE_DIR}/src/linux/init)
set_property(
  SOURCE ${init}/command.cpp ${init}/file_tree.cpp ${init}/init.cpp ${init}/landlock.cpp
    ${init}/own_mounts.cpp
  APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=thread,fuzzer-no-link -mllvm -asan-stack=0
    -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tests/sanitizers/unchecked.txt)

if(CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  set(glue thread_glue)
  set(wrapped bind clone close dup2 fstat listen open sigaction socket write)
else()
  set(glue address_glue)
  set(wrapped __ubsan_handle_dynamic_type_cache_miss_abort)
endif()
add_dependencies(cordon_core ${glue})
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
target_link_libraries(cordon_core INTERFACE $<TARGET_OBJECTS:${glue}> ${wrapped})
