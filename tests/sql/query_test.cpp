#include <filesystem>
#include <fstream>

#include "tests/cli/cli_test.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

class Query : public CliTest {
 protected:
  Query() {
    TraceBuilder trace;
    trace.define({rax_site(1, "=a\"\x1b")});
    trace.events(7, 1000).hit(1, 1001, {INT64_MAX});
    std::ofstream(dir.path() / "t.jpt") << trace.bytes();
  }
};

TEST_F(Query, KeepsNumbersExactAndTextHarmless) {
  const auto as = [&](const char* format) {
    return jitprobe({"query", "t.jpt",
                     "select s.name, int_value v, x'0a' v from probe_site s, probe_value",
                     "--format", format})
        .out;
  };
  EXPECT_EQ(as("table"),
            "name                       v  v\n"
            "-------  -------------------  -----\n"
            "=a\"\\x1b  9223372036854775807  x'0a'\n");
  EXPECT_EQ(as("csv"), "name,v,v\n\"'=a\"\"\\x1b\",9223372036854775807,x'0a'\n");
  EXPECT_EQ(
      as("json"),
      "[\n  {\"name\": \"=a\\\"\\u001b\", \"v\": 9223372036854775807, \"v:1\": \"x'0a'\"}\n]\n");
}

TEST_F(Query, ShowsWhereAnErrorIs) {
  const CommandResult result =
      jitprobe({"query", "t.jpt", "select 1; select ts,\n  nope from slice"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.err,
            "jitprobe: no such column: nope, at line 2, column 3\n    nope from slice\n    ^\n");
}

TEST_F(Query, PointsAtAnErrorBehindWideCharacters) {
  const auto wide = [](size_t count) {
    std::string text;
    while (count-- > 0) text += "語";
    return text;
  };
  EXPECT_EQ(jitprobe({"query", "t.jpt", "select '" + wide(30) + "',nope,'" + wide(30) + "'"}).err,
            "jitprobe: no such column: nope, at line 1, column 41\n  " + wide(19) + "',nope,'" +
                wide(18) + "\n  " + std::string(40, ' ') + "^\n");
}

TEST_F(Query, TouchesNoFiles) {
  for (const char* sql :
       {"attach 'x.db' as x", "vacuum into 'x.db'", "pragma temp_store_directory = '.'"}) {
    EXPECT_EQ(jitprobe({"query", "t.jpt", sql}).status, 1) << sql;
  }
  EXPECT_FALSE(std::filesystem::exists(dir.path() / "x.db"));
}

TEST_F(Query, ReadsAScriptAsWindowsSavesIt) {
  std::ofstream(dir.path() / "q.sql")
      << "\xef\xbb\xbf.format csv\r\n.schema trace_bounds\r\nselect ';'\r\n as a";
  EXPECT_EQ(shell("$0 query t.jpt < q.sql").out,
            "table,column,type\ntrace_bounds,start_ts,INTEGER\ntrace_bounds,end_ts,"
            "INTEGER\n\na\n\";\"\n");
  EXPECT_NE(shell("echo .tables | $0 query t.jpt").out.find("\nthread_track\n"), std::string::npos);
}

}  // namespace
}  // namespace jitprobe::test
