# For rattler-build. scripts/build_conda_package.sh runs it.
package:
  name: dlfeed
  version: 0.1.0

source:
  - path: ../..
  - path: ../../build/headers
    target_directory: headers
    use_gitignore: false

build:
  number: 0
  script:
    - export CMAKE_GENERATOR=Ninja CMAKE_PREFIX_PATH=$PREFIX:$SRC_DIR/headers
    - export CMAKE_ARGS="$CMAKE_ARGS -DDLFEED_COMPONENTS=ON -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=BOTH"
    - $PYTHON -m pip install --no-deps --no-build-isolation --config-settings=build-dir=build .
    - cmake --install build --component cpp --prefix $PREFIX

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - nanobind >=2.9
    - scikit-build-core >=0.11
    - hdf5 2.* nompi*
    - lmdb 0.9.*
    - giflib 5.*
    - blosc
    - brotli
    - cli11
    - dlpack
    - flatbuffers
    - fmt
    - lcms2
    - libarchive
    - libavif
    - libboost-headers
    - libcurl
    - libdeflate
    - libhwy
    - libiconv
    - libjpeg-turbo
    - liblzf
    - libpng
    - libthrift
    - libtiff
    - libutf8proc
    - libwebp-base
    - lz4-c
    - nlohmann_json
    - openssl
    - pugixml
    - rapidjson
    - snappy
    - tbb-devel
    - xxhash
    - zlib
    - zstd
  run:
    - python
    - numpy >=1.23

tests:
  - python:
      imports: [dlfeed]
  - files:
      source: [tests/fixtures/photos]
    script:
      - dl-convert tests/fixtures/photos photos.lmdb
      - dl-inspect --verify photos.lmdb
      - python -c "import dlfeed; assert all(dlfeed.components().values()); assert list(dlfeed.Loader(dlfeed.open('photos.lmdb')))"

about:
  summary: A fast data loader for training neural networks
  license: Apache-2.0
  license_file: [LICENSE, THIRD_PARTY.md, headers/licences/]
