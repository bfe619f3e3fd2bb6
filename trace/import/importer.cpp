#include "trace/import/importer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "trace/import/htrace/importer.h"
#include "trace/import/jpt/parser.h"
#include "trace/import/json/cpu_profile.h"
#include "trace/import/json/parser.h"
#include "trace/import/perfetto/parser.h"
#include "trace/import/rawtrace/importer.h"
#include "trace/import/systrace/parser.h"
#include "trace/import/wrappers/wrappers.h"

namespace jitprobe::trace {
namespace {

struct Format {
  std::string_view name;
  /// `start` is not empty, and shorter than kStartSize only if it is the whole trace.
  bool (*recognizes)(std::string_view start);
  std::unique_ptr<Importer> (*make)(Sink& sink, const Origin& origin);
};

template <typename Parser>
std::unique_ptr<Importer> make(Sink& sink, const Origin& origin) {
  return std::make_unique<Parser>(sink, origin);
}

/// The first that recognizes a trace reads it, so the surest signs come first.
constexpr std::array kFormats = {
    // By a magic number.
    Format{"jitprobe", jpt::recognizes, make<jpt::Parser>},
    Format{"gzip", is_gzip, make_gzip_or_zlib_importer},
    Format{"zlib", is_zlib, make_gzip_or_zlib_importer},
    Format{"zstd", is_zstd, make_zstd_importer},
    Format{"zip", is_zip, make_zip_importer},
    Format{"OpenHarmony rawtrace", rawtrace::recognizes, rawtrace::make_importer},
    Format{"OpenHarmony htrace", htrace::recognizes, htrace::make_importer},

    // By their structure.
    Format{"Perfetto protobuf", perfetto::recognizes, perfetto::make_parser},

    // Text.
    Format{"compressed atrace", systrace::recognizes_compressed, systrace::make_compressed_parser},
    Format{"systrace HTML", systrace::recognizes_html, systrace::make_html_parser},
    Format{"V8's .cpuprofile", json::is_cpu_profile, json::make_cpu_profile_parser},
    Format{"Chrome and Fuchsia JSON", json::recognizes, make<json::Parser>},
    Format{"systrace text", systrace::recognizes, systrace::make_parser},
};

struct ForeignFormat {
  std::string_view name;
  std::string_view magic;
  std::string_view converter;
  size_t offset = 0;
};

using namespace std::string_view_literals;

constexpr auto kForeignFormats = std::to_array<ForeignFormat>({
    {"trace-cmd's trace.dat", "\x17\x08\x44tracing", "trace-cmd report -t FILE > trace.txt"},
    {"perf.data, of which only tracepoints can be read", "PERFILE2",
     "perf script --ns -i FILE > trace.txt"},
    {"Fuchsia's FXT", "\x10\x00\x04\x46\x78\x54\x16\x00"sv, "trace2json < FILE > trace.json"},
    {"packed with xz", "\xfd\x37zXZ", "xz -dc FILE > trace"},
    {"packed with bzip2", "1AY&SY", "bzip2 -dc FILE > trace", 4},
    {"packed with lz4", "\x04\x22\x4d\x18", "lz4 -dc FILE > trace"},
    {"a 7z archive", "7z\xbc\xaf\x27\x1c", "7z x FILE"},
    {"a tar archive", "ustar", "tar -xf FILE", 257},
});

std::unique_ptr<Importer> choose_importer(std::string_view start, Sink& sink,
                                          const Origin& origin) {
  if (start.empty()) throw Refusal("it is empty, not a trace; `jitprobe record` makes one");
  for (const Format& known : kFormats) {
    if (known.recognizes(start)) return known.make(sink, origin);
  }
  for (const auto& [name, magic, converter, offset] : kForeignFormats) {
    if (!start.substr(std::min(offset, start.size())).starts_with(magic)) continue;
    throw Refusal(fmt::format("it is {}; first run `{}`", name, converter));
  }
  throw Refusal("it is not a trace in a known format: " + known_formats());
}

class ImporterByContent : public Importer {
 public:
  ImporterByContent(Sink& sink, Origin origin) : sink_(sink), origin_(std::move(origin)) {}

  void parse(std::span<const std::byte> bytes) override {
    if (!chosen_) {
      const auto wanted = bytes.first(std::min(bytes.size(), kStartSize - start_.size()));
      start_.insert(start_.end(), wanted.begin(), wanted.end());
      if (start_.size() < kStartSize) return;
      bytes = bytes.subspan(wanted.size());
      choose();
    }
    chosen_->parse(bytes);
  }

  Health finish() override {
    if (!chosen_) choose();
    return chosen_->finish();
  }

 private:
  void choose() {
    chosen_ = choose_importer(as_text(start_), sink_, origin_);
    chosen_->parse(start_);
  }

  Sink& sink_;
  Origin origin_;
  std::vector<std::byte> start_;
  std::unique_ptr<Importer> chosen_;
};

}  // namespace

bool is_known_format(std::string_view start) try {
  return !start.empty() && std::ranges::any_of(kFormats, [&](const Format& known) {
    return known.recognizes(start.substr(0, kStartSize));
  });
} catch (const Refusal&) {
  return false;  // Text in an encoding that we don't read.
}

std::string known_formats() {
  std::string names;
  for (const Format& known : kFormats) names.append(names.empty() ? "" : ", ").append(known.name);
  return names;
}

std::unique_ptr<Importer> make_importer(Sink& sink, const Origin& origin) {
  return std::make_unique<ImporterByContent>(sink, origin);
}

}  // namespace jitprobe::trace
