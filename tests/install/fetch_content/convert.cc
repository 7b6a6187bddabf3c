// A project that fetches dlfeed gets no programs, so it converts from code: convert SOURCE DEST

#include <dlfeed/dlfeed.h>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  dlfeed::convert(*dlfeed::open(argv[1]), argv[2]);
}
