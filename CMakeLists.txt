cmake_minimum_required(VERSION 3.21)
project(bregman LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

set(BREGMAN_SANITIZE "" CACHE STRING "A value for -fsanitize=")
option(BREGMAN_WERROR "Check warnings and Eigen's static assertions, and fail on any" OFF)
option(BREGMAN_UNITY "Compile each module in a few pieces: faster once, slower after an edit" ON)
include(cmake/variants.cmake)
include(cmake/options.cmake)

file(GLOB_RECURSE solvers CONFIGURE_DEPENDS cpp/bregman/*.cpp)
file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(FILTER bindings EXCLUDE REGEX "/cpu\\.cpp$")

# Each piece compiles Eigen's templates again, so there are few. Still fewer would save nothing,
# since GCC slows down as a piece grows.
set(searches ${solvers})
list(FILTER searches INCLUDE REGEX "/cpp/bregman/(subset|additive)/")
set(curves ${solvers})
list(FILTER curves INCLUDE REGEX "/cpp/bregman/(isotonic|single_index|calibration)/")
set_source_files_properties(${solvers} PROPERTIES UNITY_GROUP solvers)
set_source_files_properties(${searches} PROPERTIES UNITY_GROUP searches)
set_source_files_properties(${curves} PROPERTIES UNITY_GROUP curves)
set_source_files_properties(${bindings} PROPERTIES UNITY_GROUP bindings)

function(add_module name)
  pybind11_add_module(${name} NO_EXTRAS ${ARGN})
  target_compile_options(${name} PRIVATE ${options})
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_link_options(${name} PRIVATE
      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/bindings/exports.map")
  endif()
  install(TARGETS ${name} DESTINATION bregman)
endfunction()

add_module(_cpu cpp/bindings/cpu.cpp)

foreach(variant IN LISTS variants)
  set(module _core_${variant})
  add_module(${module} ${solvers} ${bindings})
  target_include_directories(${module} PRIVATE cpp)
  target_compile_definitions(${module} PRIVATE BREGMAN_MODULE=${module} EIGEN_DONT_PARALLELIZE
                                               EIGEN_MPL2_ONLY)
  target_compile_options(${module} PRIVATE ${flags_${variant}})
  target_link_libraries(${module} PRIVATE Eigen3::Eigen Threads::Threads)
  if(BREGMAN_UNITY)
    set_target_properties(${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  else()
    target_precompile_headers(${module} PRIVATE <Eigen/Core>)
  endif()
  if(BREGMAN_SANITIZE)
    target_compile_options(${module} PRIVATE -fsanitize=${BREGMAN_SANITIZE}
                           -fno-sanitize-recover=all -O1 -g1 -UNDEBUG)
    target_link_options(${module} PRIVATE -fsanitize=${BREGMAN_SANITIZE})
  endif()
endforeach()
