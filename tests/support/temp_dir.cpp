#include "tests/support/temp_dir.h"

#include <jitprobe/exception.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace jitprobe::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "jitprobe-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw Exception("can't make " + name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::vector<std::string> TempDir::file_names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::string read_bytes(const std::filesystem::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw Exception("can't read " + path.string());
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_bytes(const std::filesystem::path& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw Exception("can't write " + path.string());
}

}  // namespace jitprobe::test
