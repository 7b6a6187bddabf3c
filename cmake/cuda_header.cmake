# The library needs no CUDA toolkit. Its tests and the GPU benchmark need the toolkit's cuda.h, and nothing else of it.

file(GLOB from_wheel ${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages/nvidia/*/include)
find_path(DLFEED_CUDA_INCLUDE_DIR cuda.h HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include ${from_wheel})
if(DLFEED_TESTS AND NOT DLFEED_CUDA_INCLUDE_DIR)
  message(FATAL_ERROR "The tests need cuda.h. scripts/test.sh gets it from NVIDIA's nvidia-cuda-runtime wheel; or set CUDA_HOME.")
endif()
