#include "cli/sql/sql_shell.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "cli/support/messages.h"
#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

constexpr size_t kMaxInputBytes = size_t{64} << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

constexpr const char* kHelp = R"(End SQL with a semicolon. Ctrl-C cancels a query.
  .tables           list the tables
  .schema [TABLE]   list their columns
  .format FORMAT    write results as table, csv or json
  .quit             leave, as Ctrl-D does
)";

constexpr std::string_view kTables = R"(
  SELECT name FROM (SELECT name, type FROM sqlite_schema UNION SELECT name, type FROM sqlite_temp_schema)
  WHERE type IN ('table', 'view') AND name != '_track' ORDER BY name)";

std::atomic<QuerySession*> interruptible = nullptr;

/// While it lives, Ctrl-C cancels a query or, if not `restarts`, a read.
class CtrlC {
 public:
  CtrlC(QuerySession& session, bool restarts) : outer_(interruptible.exchange(&session)) {
    struct sigaction action = {};
    action.sa_handler = [](int) { interruptible.load()->cancel(); };
    action.sa_flags = restarts ? SA_RESTART : 0;
    sigaction(SIGINT, &action, &before_);
  }
  ~CtrlC() {
    sigaction(SIGINT, &before_, nullptr);
    interruptible = outer_;
  }
  CtrlC(const CtrlC&) = delete;
  CtrlC& operator=(const CtrlC&) = delete;

 private:
  QuerySession* outer_;
  struct sigaction before_ = {};
};

std::string sql_literal(std::string_view text) {
  std::string literal = "'";
  for (const char character : text) literal.append(character == '\'' ? 2 : 1, character);
  return literal + "'";
}

class Shell {
 public:
  explicit Shell(QuerySession& session) : session_(session) {}

  void run() {
    std::optional<CtrlC> ctrl_c;
    if (on_terminal_) {
      ctrl_c.emplace(session_, true);
      say("enter SQL with a semicolon at its end, or .help");
    }
    while (!quit_) {
      const std::string line = read_line();
      try {
        take(line);
      } catch (const ClosedPipe&) {
        throw;
      } catch (const Exception& error) {
        if (on_terminal_) {
          say(error.what());
        } else if (first_line_ > 1) {
          throw Exception(
              fmt::format("counting from line {} of the input: {}", first_line_, error.what()));
        } else {
          throw Exception(error.what());
        }
      }
    }
  }

 private:
  /// With its newline. Ctrl-C discards the statement that was begun.
  std::string read_line() {
    std::optional<CtrlC> ctrl_c;
    if (on_terminal_) {
      ctrl_c.emplace(session_, false);
      std::fputs(sql_.empty() ? "sql> " : "...> ", stderr);
    }
    std::string line;
    while (!line.ends_with('\n')) {
      if (sql_.size() + line.size() > kMaxInputBytes)
        throw Exception("the SQL is longer than 64 MiB");
      const int character = getchar_unlocked();
      if (character == EOF) break;
      line += static_cast<char>(character);
    }
    if (std::ferror(stdin) != 0) {
      if (errno != EINTR)
        throw Exception(fmt::format("can't read standard input: {}", std::strerror(errno)));
      std::clearerr(stdin);
      sql_.clear();
      line.clear();
    }
    quit_ = std::feof(stdin) != 0;
    if (on_terminal_ && !line.ends_with('\n')) std::fputs("\n", stderr);
    if (++lines_ == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    return line;
  }

  void take(const std::string& line) {
    if (sql_.empty()) {
      first_line_ = lines_;
      const size_t start = line.find_first_not_of(" \t\r\n");
      if (start == std::string::npos || line.compare(start, 2, "--") == 0) return;
      if (line[start] == '.') return run_command(line);
    }
    sql_ += line;
    if (quit_ || (line.find(';') != std::string::npos && sqlite3_complete(sql_.c_str()) != 0)) {
      session_.query(std::exchange(sql_, {}));
    }
  }

  void run_command(const std::string& line) {
    std::string command;
    std::string argument;
    std::istringstream(line.substr(0, line.find(';'))) >> command >> argument;
    if (command == ".tables") {
      session_.query(kTables);
    } else if (command == ".schema") {
      const std::string tables =
          argument.empty() ? std::string(kTables) : "SELECT " + sql_literal(argument) + " AS name";
      session_.query(fmt::format(R"(SELECT t.name AS "table", c.name AS "column", c.type
                                    FROM ({}) t, pragma_table_info(t.name) c ORDER BY t.name, c.cid)",
                                 tables));
    } else if (command == ".format") {
      session_.set_format(argument);
    } else if (command == ".help") {
      std::fputs(kHelp, stderr);
    } else if (command == ".quit" || command == ".exit") {
      quit_ = true;
    } else {
      throw Exception("there is no command " + escaped(command) + "; see .help");
    }
  }

  QuerySession& session_;
  bool on_terminal_ = isatty(STDIN_FILENO) != 0;
  std::string sql_;  ///< what is not yet a whole statement
  size_t lines_ = 0;
  size_t first_line_ = 0;
  bool quit_ = false;
};

}  // namespace

void run_sql_shell(QuerySession& session) { Shell(session).run(); }

}  // namespace jitprobe::cli
