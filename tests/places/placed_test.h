#pragma once

#include <gmock/gmock.h>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {

class Placed : public CliTest {
 protected:
  using Words = std::vector<std::string>;

  void SetUp() override {
    const CommandResult trial = jitprobe({"record", "--at", "exit", "--", "true"});
    if (trial.err.find("perf_event_open") != std::string::npos) GTEST_SKIP() << trial.err;
  }

  /// The command must print what it does alone.
  CommandResult record(Words options, const Words& command) const {
    options.insert(options.begin(), "record");
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    CommandResult run = jitprobe(options);
    const CommandResult alone = run_command(command, dir.path());
    EXPECT_EQ(run.status, alone.status) << run.err;
    EXPECT_EQ(run.out, alone.out);
    return run;
  }

  /// As CSV, without the header.
  std::string rows(const std::string& sql) const {
    const CommandResult run = jitprobe({"query", "trace.jpt", sql, "--format", "csv"});
    EXPECT_EQ(run.status, 0) << run.err;
    return run.out.substr(run.out.find('\n') + 1);
  }

  /// Of one value, at the sites that match a GLOB.
  std::string count_and_sum(const std::string& site, const std::string& value) const {
    return rows(
        "select count(*), sum(v.int_value) from probe_value v join probe_hit h on h.id = v.hit_id "
        "join probe_site s on s.id = h.site_id where s.name glob '" +
        site + "' and v.name = '" + value + "'");
  }

  std::string hits(const std::string& site) const {
    return rows("select sum(hits) from probe_site where name glob '" + site + "'");
  }

  std::string printed() const { return jitprobe({"print", "trace.jpt"}).out; }
};

}  // namespace jitprobe::test
