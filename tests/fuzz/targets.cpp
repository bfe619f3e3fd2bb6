#include "tests/fuzz/targets.h"

#include <algorithm>
#include <array>

#include "tests/fuzz/compact_jpt.h"
#include "tests/fuzz/module_check.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/symbols_check.h"
#include "tests/fuzz/trace_check.h"
#include "trace/import/htrace/importer.h"
#include "trace/import/jpt/parser.h"
#include "trace/import/json/cpu_profile.h"
#include "trace/import/json/parser.h"
#include "trace/import/perfetto/parser.h"
#include "trace/import/rawtrace/importer.h"
#include "trace/import/systrace/parser.h"
#include "trace/import/wrappers/wrappers.h"

namespace jitprobe::fuzz {
namespace {

using namespace trace;

template <typename Parser>
std::unique_ptr<Importer> make(Sink& sink, const Origin& /*origin*/) {
  return std::make_unique<Parser>(sink, Origin{});
}

// Not through trace::make_importer, which would join the pieces of a small input again.
template <auto recognizes, MakeImporter make_parser>
bool run(std::string_view input, Uses uses) {
  try {
    if (input.empty() || !recognizes(input.substr(0, kStartSize))) return false;
  } catch (const Refusal&) {
    return false;
  }
  return check_trace(input, make_parser, uses, input.size());
}

template <auto expand>
bool run_jpt(std::string_view input, Uses uses) {
  return check_trace(expand(input), make<jpt::Parser>, uses, input.size());
}

/// Its parser looks for a banner and for lines only in the first piece, which make_importer sees
/// to.
bool run_json(std::string_view input, Uses uses) {
  return input.starts_with("[{") || input.starts_with(R"({"traceEvents":[)")
             ? run<json::recognizes, make<json::Parser>>(input, uses)
             : run<json::recognizes, make_importer>(input, uses);
}

bool run_systrace(std::string_view input, Uses uses) {
  using namespace systrace;
  return run<recognizes_compressed, make_compressed_parser>(input, uses) ||
         run<recognizes_html, make_html_parser>(input, uses) ||
         run<recognizes, make_parser>(input, uses);
}

bool run_wrappers(std::string_view input, Uses uses) {
  return run<is_gzip, make_gzip_or_zlib_importer>(input, uses) ||
         run<is_zlib, make_gzip_or_zlib_importer>(input, uses) ||
         run<is_zstd, make_zstd_importer>(input, uses) ||
         run<is_zip, make_zip_importer>(input, uses);
}

constexpr std::array kTargets = {
    Target{"jpt", run_jpt<expand_version_1>, version_1_seeds},
    Target{"jpt2", run_jpt<expand_version_2>, version_2_seeds},
    Target{"json", run_json, json_seeds},
    Target{"perfetto", run<perfetto::recognizes, perfetto::make_parser>, perfetto_seeds},
    Target{"systrace", run_systrace, systrace_seeds},
    Target{"rawtrace", run<rawtrace::recognizes, rawtrace::make_importer>, rawtrace_seeds},
    Target{"htrace", run<htrace::recognizes, htrace::make_importer>, htrace_seeds},
    Target{"wrappers", run_wrappers, wrapper_seeds},
    Target{"wasm", check_module, wasm_seeds},
    Target{"cpuprofile", run<json::is_cpu_profile, json::make_cpu_profile_parser>,
           cpu_profile_seeds},
    Target{"perfmap", check_perf_map, perf_map_seeds},
    Target{"jitdump", check_jitdump, jitdump_seeds},
    Target{"elf", check_elf_file, elf_seeds},
};

}  // namespace

std::span<const Target> targets() { return kTargets; }

const Target& target_named(std::string_view name) {
  const auto found = std::ranges::find(targets(), name, &Target::name);
  require(found != targets().end(), "there is no such fuzz target", name);
  return *found;
}

}  // namespace jitprobe::fuzz
