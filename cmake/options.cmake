# Sets `options` to the compiler's options for every module.
if(MSVC)
  # 4068 is an unknown pragma: GCC's hint to unroll a loop.
  set(options /bigobj /utf-8 /Zc:__cplusplus /wd4068 /DNOMINMAX)
  return()
endif()

# The level is the build type's -O3. At -O2 the kernels are not unrolled, and take up to five times
# as long.
set(options -fno-math-errno)

# These checks slow the compiler, and only a contributor can act on them.
if(BREGMAN_WERROR)
  list(APPEND options -Wall -Wextra -Werror)
  # Among many files compiled as one, clang would object to a name that is private to another file.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT BREGMAN_UNITY)
    list(APPEND options -Wshadow)
  endif()
else()
  list(APPEND options -w -DEIGEN_NO_STATIC_ASSERT)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports uninitialised values inside its own AVX-512 header.
  list(APPEND options -Wno-maybe-uninitialized -Wno-uninitialized -Wno-ignored-attributes)
  # Each piece needs over 512 MB anyway, so collecting garbage sooner only costs time.
  list(APPEND options --param=ggc-min-heapsize=524288)
endif()
