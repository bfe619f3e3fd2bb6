// fuzz_seeds FOLDER writes each target's seeds into a folder of its own, and prints its name.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "tests/fuzz/targets.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (const jitprobe::fuzz::Target& target : jitprobe::fuzz::targets()) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / target.name;
    std::filesystem::create_directories(folder);
    for (int number = 0; const std::string& seed : target.seeds()) {
      std::ofstream(folder / ("seed" + std::to_string(number++)), std::ios::binary) << seed;
    }
    std::cout << target.name << '\n';
  }
}
