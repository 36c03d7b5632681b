# Eigen picks its instructions in the preprocessor, so each instruction set gets a whole module.
# Sets `variants` to those to build, and `flags_<variant>` to each one's options.
set(BREGMAN_VARIANTS native CACHE STRING
    "native (the fastest that this CPU runs), all, or any of baseline, avx2 and avx512")

if(MSVC)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
else()
  set(flags_avx2 -march=x86-64-v3)
  set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("
  #if !defined(__x86_64__) && !defined(_M_X64)
  #error
  #endif
  int main() {}" BREGMAN_TARGETS_X86)

set(possible baseline)
if(BREGMAN_TARGETS_X86)
  list(PREPEND possible avx2)
  # macOS reports AVX-512 only once a thread has used it, and Eigen 3.4's is untried on MSVC.
  if(NOT APPLE AND NOT MSVC)
    list(PREPEND possible avx512)
  endif()
endif()

if(NOT BREGMAN_VARIANTS MATCHES "^(native|all)$")
  set(variants ${BREGMAN_VARIANTS})
elseif(BREGMAN_VARIANTS STREQUAL "all" OR CMAKE_CROSSCOMPILING OR NOT BREGMAN_TARGETS_X86)
  set(variants ${possible})
else()
  try_run(probe_status probe_built ${PROJECT_BINARY_DIR}/probe ${CMAKE_CURRENT_LIST_DIR}/probe.cpp
          RUN_OUTPUT_VARIABLE supported)
  set(variants baseline)
  foreach(variant IN LISTS possible)
    if(supported MATCHES ${variant})
      set(variants ${variant})
      break()
    endif()
  endforeach()
endif()

foreach(variant IN LISTS variants)
  if(NOT variant IN_LIST possible)
    message(FATAL_ERROR "BREGMAN_VARIANTS names ${variant}, but this platform has only: ${possible}")
  endif()
endforeach()
message(STATUS "Instruction sets: ${variants}")
