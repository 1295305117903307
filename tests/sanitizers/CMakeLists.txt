# cmake/sanitizers.cmake links one of these into each program. Other builds only lint them.
set(options log_path=${PROJECT_BINARY_DIR}/reports/report)
string(APPEND options :external_symbolizer_path=/usr/bin/llvm-symbolizer)
foreach(name address thread)
  add_library(${name}_glue OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  target_compile_definitions(${name}_glue PRIVATE CORDON_OPTIONS="${options}")
  target_compile_options(${name}_glue PRIVATE -fno-sanitize=all)
endforeach()
