#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <iostream>
#include <span>

#include "cli/command.h"
#include "cli/support/messages.h"
#include "cli/support/output.h"
#include "printer/escape.h"

namespace jitprobe::cli {
namespace {

Command all_commands() {
  return {.name = "jitprobe",
          .summary = "See inside generated code while it runs",
          .example = "jitprobe record -- ./my_jit\njitprobe report trace.jpt",
          .subcommands = {
              record_command(),
              orc_command(),
              print_command(),
              report_command(),
              diff_command(),
              query_command(),
              metrics_command(),
              convert_command(),
              view_command(),
              {.name = "wasm",
               .summary = "Work with WebAssembly marks",
               .example = "jitprobe wasm markers START=1 STOP=2 -o markers.wasm",
               .subcommands = {wasm_markers_command(), wasm_instrument_command(),
                               wasm_inspect_command()}},
          }};
}

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(const Command& command)
      : usage_(command.run ? command.usage : "COMMAND ...") {
    label("Positionals", "Arguments");
    label("REQUIRED", "(required)");
  }

  /// The parser would show an implied value in braces.
  std::string make_option_name(const CLI::Option* option, bool is_positional) const override {
    const std::string name = Formatter::make_option_name(option, is_positional);
    return name.substr(0, name.find('{'));
  }

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return "\nUsage: " + name + " " + usage_ + "\n";
  }

 private:
  std::string usage_;
};

void add_option(CLI::App& app, const Option& option) {
  CLI::Option* added = std::visit(
      [&]<typename T>(T* target) {
        if constexpr (std::is_same_v<T, bool>) {
          return app.add_flag_callback(option.names, [target] { *target = true; }, option.help);
        } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
          return app.add_option(option.names, *target, option.help)
              ->allow_extra_args(!option.names.starts_with('-'));
        } else if constexpr (std::is_same_v<T, Option::Taker>) {
          return app.add_option_function<std::string>(option.names, *target, option.help)
              ->trigger_on_parse();
        } else {
          const auto set = [target](const std::string& value) { *target = value; };
          if (option.implied.empty()) {
            return app.add_option_function<std::string>(option.names, set, option.help);
          }
          return app.add_flag(option.names + "{" + option.implied + "}", option.help)->each(set);
        }
      },
      option.target);
  added->type_name(option.value_name)->required(option.required);
}

void describe(CLI::App& app, const Command& command) {
  app.formatter(std::make_shared<HelpFormatter>(command));
  app.footer("Example:\n  " + CLI::detail::find_and_replace(command.example, "\n", "\n  "));
  app.prefix_command(command.passed_on != nullptr);
  app.require_subcommand(0, 1);
  for (const Option& option : command.options) add_option(app, option);
  for (const Command& subcommand : command.subcommands) {
    describe(*app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands"),
             subcommand);
  }
}

/// The command that the first arguments name.
struct Choice {
  const Command* command;
  std::string full_name;
  std::span<const std::string> arguments;
};

Choice choose(const Command& root, std::span<const std::string> arguments) {
  Choice choice = {&root, root.name, arguments};
  while (!choice.arguments.empty()) {
    const std::vector<Command>& commands = choice.command->subcommands;
    const auto named = std::ranges::find(commands, choice.arguments[0], &Command::name);
    if (named == commands.end()) break;
    choice = {&*named, choice.full_name + " " + named->name, choice.arguments.subspan(1)};
  }
  return choice;
}

void parse(CLI::App& app, const Choice& choice) {
  const std::span<const std::string> arguments = choice.arguments;
  if (!choice.command->run && !arguments.empty() && !arguments[0].starts_with('-')) {
    throw UsageError("there is no command '" + escaped(arguments[0]) + "'");
  }
  std::vector<std::string>* passed_on = choice.command->passed_on;
  // What follows "--" is kept from the parser, which would take "[a,b]" for a list.
  auto own_end = passed_on != nullptr ? std::ranges::find(arguments, "--") : arguments.end();
  app.parse(std::vector<std::string>(std::make_reverse_iterator(own_end), arguments.rend()));
  if (passed_on == nullptr) return;

  *passed_on = app.remaining();
  if (passed_on->empty()) {
    if (own_end != arguments.end()) ++own_end;
  } else if (passed_on->front().starts_with('-')) {
    throw UsageError("there is no option " + escaped(passed_on->front()));
  }
  passed_on->insert(passed_on->end(), own_end, arguments.end());
}

int answer(std::string_view text) {
  Output output;
  output.write(text);
  output.flush();
  return 0;
}

int refuse_usage(const Choice& choice, const std::string& problem) {
  say(problem + "; see `" + choice.full_name + " --help`");
  return 2;
}

int run(const Choice& choice) {
  CLI::App app(choice.command->summary, choice.full_name);
  app.set_help_flag("-h,--help", "Show this help");
  if (!choice.command->run) {
    app.set_version_flag("--version", "jitprobe " JITPROBE_VERSION, "Show the version");
  }
  describe(app, *choice.command);
  try {
    parse(app, choice);
    if (choice.command->run) return choice.command->run();
    std::cerr << app.help();
    return 2;
  } catch (const CLI::CallForHelp&) {
    return answer(app.help());
  } catch (const CLI::CallForVersion& version) {
    return answer(std::string(version.what()) + "\n");
  } catch (const CLI::ParseError& error) {
    return refuse_usage(choice, escaped(error.what()));
  } catch (const UsageError& error) {
    return refuse_usage(choice, error.what());
  }
}

}  // namespace
}  // namespace jitprobe::cli

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const jitprobe::cli::Command root = jitprobe::cli::all_commands();
  return run(jitprobe::cli::choose(root, arguments));
} catch (const jitprobe::cli::ClosedPipe&) {
  return 0;
} catch (const std::bad_alloc&) {
  jitprobe::cli::say(
      "out of memory. `print`, `report` and `convert` need little for a .jpt file that is not "
      "compressed or piped; `query` and `metrics` hold all of it, so record less, with --ring or "
      "--only");
  return 1;
} catch (const std::exception& error) {
  jitprobe::cli::say(error.what());
  return 1;
}
