#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <sstream>

#include "tests/cli/cli_test.h"

namespace jitprobe::test {

class Sampled : public CliTest {
 protected:
  void SetUp() override {
    const CommandResult trial = jitprobe({"record", "--sample", "-o", "trace.jpt", "--", "true"});
    if (trial.err.find("perf_event_open") != std::string::npos) GTEST_SKIP() << trial.err;
    std::filesystem::remove(dir / "trace.jpt");
  }

  /// At a rate that leaves chance a fraction of a point.
  CommandResult record(std::vector<std::string> command) const {
    command.insert(command.begin(), {"record", "--sample=4000", "--"});
    CommandResult run = jitprobe(command);
    EXPECT_EQ(run.status, 0) << run.err;
    return run;
  }

  std::string report(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"report", "trace.jpt"});
    return jitprobe(options).out;
  }

  /// As CSV, without the header.
  std::string rows(const std::string& sql, const std::string& trace = "trace.jpt") const {
    const CommandResult run = jitprobe({"query", trace, sql, "--format", "csv"});
    EXPECT_EQ(run.status, 0) << run.err;
    return run.out.substr(run.out.find('\n') + 1);
  }

  double number(const std::string& sql) const { return std::strtod(rows(sql).c_str(), nullptr); }

  /// `pattern` is a GLOB, in which @ stands for "sixty", "thirty" or "ten".
  void expect_split(const std::string& pattern, const std::string& column = "self_dur",
                    const std::string& trace = "trace.jpt") const {
    expect_shares(rows("select (select total(" + column +
                           ") from function_total where name glob replace('" + pattern +
                           "', '@', column1)) from (values ('sixty'), ('thirty'), ('ten'))",
                       trace));
  }

  /// Of three numbers.
  void expect_shares(const std::string& text) const {
    double sixty = 0;
    double thirty = 0;
    double ten = 0;
    std::istringstream(text) >> sixty >> thirty >> ten;
    const double percent = (sixty + thirty + ten) / 100;
    EXPECT_NEAR(sixty / percent, 60, 3) << report();
    EXPECT_NEAR(thirty / percent, 30, 3);
    EXPECT_NEAR(ten / percent, 10, 3);
  }
};

}  // namespace jitprobe::test
