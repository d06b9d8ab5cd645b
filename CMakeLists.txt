cmake_minimum_required(VERSION 3.20)
project(cufrt LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(FATAL_ERROR "cufrt runs on x86-64 Linux only")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(WARNINGS -Wall -Wextra -Wshadow -Wno-unused-parameter)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

file(GLOB_RECURSE CORE_SOURCES CONFIGURE_DEPENDS csrc/*.c)
list(FILTER CORE_SOURCES EXCLUDE REGEX "/api/(python|mpi|openmp/host|openmp/image)/[^/]*$")
add_custom_command(
  OUTPUT array_kernel_image.c
  COMMAND Python::Interpreter ${CMAKE_SOURCE_DIR}/csrc/device/array_kernels/generate_image.py array_kernel_image.c
  DEPENDS csrc/device/array_kernels/generate_image.py csrc/device/array_kernels/kernels.ptx
          cufrt/compiler/targets/nvptx/fat_binary.py)
add_library(cufrt SHARED ${CORE_SOURCES} ${CMAKE_BINARY_DIR}/array_kernel_image.c)
target_compile_definitions(cufrt PRIVATE _GNU_SOURCE)
target_include_directories(cufrt PRIVATE csrc)
# The simulated device switches stacks, which a shadow stack would forbid.
target_compile_options(cufrt PRIVATE ${WARNINGS} -mpopcnt -falign-functions=64 -fcf-protection=none -fno-semantic-interposition)
# GCC would copy a descriptor with `rep movs`, which takes longer to start than memcpy() to finish.
target_compile_options(cufrt PRIVATE $<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
set_source_files_properties(csrc/device/sim/executor/libdevice.c PROPERTIES COMPILE_OPTIONS -frounding-math)
target_link_libraries(cufrt PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
# Threads and exit handlers point into the library, so it must never be unloaded.
target_link_options(cufrt PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)

# Only programs that use MPI, or OpenMP's target constructs, are linked to these. The symbols of MPI
# and of LLVM's offload runtime come with those programs.
add_library(cufrt_mpi SHARED csrc/api/mpi/fortran_calls.c)
add_library(cufrt_openmp SHARED csrc/api/openmp/host/calls.c csrc/api/openmp/host/tool.c)
foreach(shim cufrt_mpi cufrt_openmp)
  target_include_directories(${shim} PRIVATE csrc)
  target_compile_options(${shim} PRIVATE ${WARNINGS})
  target_link_libraries(${shim} PRIVATE cufrt)
  set_target_properties(${shim} PROPERTIES INSTALL_RPATH "$ORIGIN")
endforeach()

add_library(cufrt_openmp_image STATIC csrc/api/openmp/image/device_runtime.c)
target_compile_options(cufrt_openmp_image PRIVATE ${WARNINGS} -fPIC)

file(GLOB BOUND_HEADERS csrc/interface/* csrc/include/cufrt.h)
add_custom_command(
  OUTPUT _core.c
  COMMAND Python::Interpreter ${CMAKE_SOURCE_DIR}/csrc/api/python/generate_binding.py _core.c
  DEPENDS csrc/api/python/generate_binding.py ${BOUND_HEADERS})
Python_add_library(_core MODULE WITH_SOABI ${CMAKE_BINARY_DIR}/_core.c)
Python_add_library(_handle MODULE WITH_SOABI csrc/api/python/handle.c)
target_compile_options(_handle PRIVATE ${WARNINGS})
foreach(extension _core _handle)
  target_include_directories(${extension} PRIVATE csrc)
  target_link_libraries(${extension} PRIVATE cufrt)
  set_target_properties(${extension} PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
endforeach()

install(TARGETS _core _handle DESTINATION cufrt)
install(TARGETS cufrt cufrt_mpi cufrt_openmp cufrt_openmp_image DESTINATION cufrt/lib)
install(DIRECTORY csrc/include DESTINATION cufrt)
