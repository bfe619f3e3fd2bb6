// The server behind `jitprobe view`, with a stand-in for the viewer.
#include <gmock/gmock.h>

#include "tests/cli/cli_test.h"
#include "tests/support/trace_builder.h"

namespace jitprobe::test {
namespace {

using testing::HasSubstr;

class View : public CliTest {
 protected:
  View() {
    std::filesystem::create_directories(dir / "share/jitprobe/viewer/assets");
    install_command_alone();
    write_bytes(dir / "share/jitprobe/viewer/assets/a.wasm", "module");
    write_bytes(dir / "share/jitprobe/secret", "secret");
    write_bytes(dir / "a 'b.jpt", TraceBuilder().bytes());
  }

  /// Runs `script` beside a server. It has $url, its folder $root, $origin, and `status CURL_ARGS`.
  std::string with_server(const std::string& options, const std::string& script) const {
    write_bytes(dir / "share/jitprobe/viewer/index.html", "page");
    const CommandResult result =
        shell("rm -f out; mkfifo out; TMPDIR=$PWD PATH=$PWD/bin:$PATH bin/jitprobe view a*.jpt " +
              options +
              R"( >out & server=$!; read -r url <out; root=${url%/*}; origin=${root%/*}
        get() { curl -s --noproxy '*' --path-as-is "$@"; }
        status() { get -o /dev/null -w '%{http_code} ' "$@"; }
        )" + script +
              "\nkill $server; wait $server; ls jitprobe-*.html");
    return result.out;
  }
};

TEST_F(View, ServesTheViewerAndTheTraceOnLoopback) {
  EXPECT_THAT(with_server("--no-open", "echo $url"),
              testing::MatchesRegex(
                  R"(http://127\.0\.0\.1:[0-9]+/[0-9a-f]{32}/index\.html\?trace=a%20%27b\.jpt.)"));
  EXPECT_EQ(with_server("--no-open", R"(get $url; get $root/trace | cmp - a*.jpt && echo ' same'
      get -w ' %{content_type}' $root/assets/a.wasm)"),
            "page same\nmodule application/wasm");
}

TEST_F(View, RefusesAllElse) {
  EXPECT_EQ(with_server("--no-open", R"(
      status -H "Origin: $origin" $root/trace
      status $origin/trace; status $origin/00000000000000000000000000000000/trace
      status -H 'Host: elsewhere.example' $root/trace
      status -H 'Origin: http://elsewhere.example' $root/trace
      status -X DELETE $root/trace
      status $root/../secret; status $root/%2e%2e/secret)"),
            "200 403 403 403 403 403 404 404 ");
  EXPECT_NE(with_server("--no-open", "echo ${root##*/}"),
            with_server("--no-open", "echo ${root##*/}"));
}

TEST_F(View, KeepsTheTokenOffTheBrowsersCommandLine) {
  write_bytes(dir / "bin/xdg-open", "#!/bin/sh\necho \"$1\" >opened\n");
  std::filesystem::permissions(dir / "bin/xdg-open", std::filesystem::perms::owner_all);
  ASSERT_EQ(shell("mkfifo opened").status, 0);
  EXPECT_EQ(with_server("", R"(read -r page <opened; stat -c %a $page; grep -cF "$url" $page)"),
            "600\n1\n");
}

TEST_F(View, SaysWhatIsWrong) {
  EXPECT_THAT(shell("bin/jitprobe view a*.jpt").err, HasSubstr("run ./dev build"));
  EXPECT_THAT(jitprobe({"view", "missing"}).err, HasSubstr("missing: No such file"));
  EXPECT_THAT(jitprobe({"view", "share/jitprobe/secret"}).err, HasSubstr("not a trace"));
  EXPECT_EQ(jitprobe({"view", "a 'b.jpt", "--port", "70000"}).status, 2);
  EXPECT_THAT(with_server("--no-open", "bin/jitprobe view a*.jpt --port ${origin##*:} 2>&1"),
              HasSubstr("choose another --port"));
}

}  // namespace
}  // namespace jitprobe::test
