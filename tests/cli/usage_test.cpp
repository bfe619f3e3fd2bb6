#include <gmock/gmock.h>

#include <sstream>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {
namespace {

using testing::HasSubstr;
using Usage = CliTest;

/// The first word of each entry under a heading of the help.
std::vector<std::string> entries_under(const std::string& heading, const std::string& help) {
  const size_t start = help.find("\n" + heading + ":\n");
  if (start == std::string::npos) return {};
  std::istringstream lines(help.substr(start + heading.size() + 3));
  std::vector<std::string> words;
  for (std::string line; std::getline(lines, line) && line.starts_with("  ");) {
    if (line[2] != ' ') words.push_back(line.substr(2, line.find_first_of(" ,", 2) - 2));
  }
  return words;
}

TEST_F(Usage, EveryCommandsHelpHasAnExampleAndAWholeUsageLine) {
  std::vector<std::string> commands = {""};
  for (size_t i = 0; i < commands.size(); ++i) {
    const std::string command = commands[i];
    const CommandResult help = shell("\"$0\"" + command + " --help");
    EXPECT_EQ(help.status, 0) << command;
    const size_t example = help.out.find("\nExample:\n");
    ASSERT_NE(example, std::string::npos) << help.out;
    EXPECT_THAT(help.out.substr(example), HasSubstr("\n  jitprobe" + command + " "));

    const size_t start = help.out.find("Usage: jitprobe" + command + " ");
    ASSERT_NE(start, std::string::npos) << help.out;
    const std::string usage = help.out.substr(start, help.out.find('\n', start) - start);
    for (const std::string& option : entries_under("Options", help.out)) {
      if (option == "-h" || option == "--version" || usage.find("[OPTIONS]") != std::string::npos)
        continue;
      EXPECT_THAT(usage, HasSubstr(option));
    }
    for (const std::string& name : entries_under("Commands", help.out)) {
      commands.emplace_back(command).append(" ").append(name);
    }
  }
  EXPECT_THAT(commands, testing::IsSupersetOf({" record", " view", " wasm inspect"}));
}

TEST_F(Usage, AMistakeExitsWith2AndMakesNoFile) {
  for (const std::string arguments :
       {"", "prnt", "print", "print a b", "record", "record --", "record --rign 1M -- true",
        "record --ring 1X -- true", "record --ring 16 -- true", "record -o - -- true"}) {
    const CommandResult result = shell("\"$0\" " + arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_NE(result.err.find("--help"), std::string::npos) << arguments;
    EXPECT_EQ(result.out, "");
  }
  EXPECT_TRUE(dir.file_names().empty());
}

// An empty entry stands for the current folder.
TEST_F(CliTest, LooksForLibrariesOnlyBesideItself) {
  const std::string starts_of_entries = R"(
      cd ${0%/*}/.. && readelf -d bin/jitprobe $(find lib -type f -path '*jitprobe*') |
        sed -n 's/.*r*path: .\(.*\).$/\1/p' | tr : '\n' | cut -c 1-7 | sort -u)";
  EXPECT_EQ(shell(starts_of_entries).out, "$ORIGIN\n");
}

}  // namespace
}  // namespace jitprobe::test
