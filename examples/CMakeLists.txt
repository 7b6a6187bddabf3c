# This also builds on its own, against an installed dlfeed.
cmake_minimum_required(VERSION 3.22)
project(dlfeed-examples CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(dlfeed REQUIRED)
endif()

add_executable(train train.cc)
target_link_libraries(train PRIVATE dlfeed::dlfeed)

add_executable(own-dataset own_dataset.cc)
target_link_libraries(own-dataset PRIVATE dlfeed::dlfeed)

add_executable(own-parts own_parts/main.cc)
target_link_libraries(own-parts PRIVATE dlfeed::dlfeed)

# TORCH_ROOT is an unpacked libtorch, or the folder of Python's `torch` package. Torch's own CMake package would do too,
# but that of a CUDA build needs the whole toolkit.
if(TORCH_ROOT)
  add_executable(libtorch-trainer libtorch_trainer.cc)
  target_include_directories(libtorch-trainer SYSTEM PRIVATE ${TORCH_ROOT}/include ${TORCH_ROOT}/include/torch/csrc/api/include)
  target_link_directories(libtorch-trainer PRIVATE ${TORCH_ROOT}/lib)
  # Nothing refers to `torch` itself, but it brings the GPU's kernels along where there are any.
  target_link_libraries(libtorch-trainer PRIVATE dlfeed::dlfeed -Wl,--no-as-needed torch torch_cpu c10)
endif()
