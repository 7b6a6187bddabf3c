// Loads each source that it is given, and prints a line for it: the number of its samples, or the error.

#include <dlfeed/dlfeed.h>

#include <iostream>

int main(int argc, char** argv) {
  for (const char* source : std::span(argv + 1, argv + argc)) {
    try {
      std::size_t samples = 0;
      // What a build lacks must not pass for a bad sample.
      for (const dlfeed::Batch& batch : dlfeed::Loader(dlfeed::open(source), {.on_error = dlfeed::OnError::kSkip}))
        samples += batch.rows();
      std::cout << samples << " samples\n";
    } catch (const std::exception& error) {
      std::cout << error.what() << '\n';
    }
  }
}
