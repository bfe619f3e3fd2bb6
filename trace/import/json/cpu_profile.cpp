// The type Profiler.Profile of the DevTools protocol.
#include "trace/import/json/cpu_profile.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "trace/import/text.h"
#include "trace/model/times.h"

namespace jitprobe::trace::json {
namespace {

using simdjson::dom::element;

constexpr size_t kMaxProfileSize = size_t{1} << 30;
constexpr size_t kMaxDepth = 1024;

template <typename T>
T field_of(simdjson::simdjson_result<element> value, T otherwise = {}) {
  T found{};
  return value.get(found) == simdjson::SUCCESS ? found : otherwise;
}

/// Nothing unless it is an array.
void for_each(simdjson::simdjson_result<element> value, auto visit) {
  simdjson::dom::array all;
  if (value.get(all) != simdjson::SUCCESS) return;
  for (const element each : all) visit(simdjson::simdjson_result<element>(element(each)));
}

int64_t nanoseconds_of(simdjson::simdjson_result<element> microseconds) {
  return std::llround(std::clamp(field_of<double>(microseconds) * 1000, -0x1p60, 0x1p60));
}

class CpuProfileParser : public Importer {
 public:
  CpuProfileParser(Sink& sink, Origin origin) : sink_(sink), origin_(std::move(origin)) {}

  void parse(std::span<const std::byte> bytes) override {
    if (text_.size() + bytes.size() > kMaxProfileSize) {
      throw Refusal("it is a CPU profile of over 1 GiB; profile a shorter run");
    }
    text_ += as_text(bytes);
    count_kept(origin_, 0, bytes.size() / 4);
  }

  Health finish() override {
    simdjson::dom::parser parser;
    element profile;
    const std::string_view json = without_byte_order_mark(text_);
    if (const auto error = parser.parse(json.data(), json.size()).get(profile)) {
      throw Refusal(fmt::format("it is a CPU profile that is cut off or damaged: {}",
                                simdjson::error_message(error)));
    }
    const int64_t start = nanoseconds_of(profile["startTime"]);
    sink_.on_start({.architecture = format::Architecture::unknown, .start_time = start});
    sink_.on_process(process_);
    sink_.on_thread(thread_);
    for_each(profile["nodes"], [&](auto node) { add_node(node); });
    deliver(samples_of(profile, start), nanoseconds_of(profile["endTime"]));
    sink_.on_end(health_);
    return health_;
  }

 private:
  struct Node {
    const Symbol* symbol = nullptr;  ///< null for the root
    const Node* parent = nullptr;
  };

  using Timed = std::pair<int64_t, int64_t>;  ///< a time and a node's id

  void add_node(simdjson::simdjson_result<element> described) {
    Node& node = nodes_[field_of<int64_t>(described["id"])];
    node.symbol = symbol_of(described["callFrame"]);
    for_each(described["children"], [&](auto id) { nodes_[field_of<int64_t>(id)].parent = &node; });
    if (const auto parent = field_of<int64_t>(described["parent"]); parent != 0) {
      node.parent = &nodes_[parent];
    }
  }

  const Symbol* symbol_of(simdjson::simdjson_result<element> frame) {
    std::string name(field_of<std::string_view>(frame["functionName"]));
    const auto url = field_of<std::string_view>(frame["url"]);
    const double line = field_of<double>(frame["lineNumber"], -1);
    if (name == "(root)") return nullptr;
    // Builtins and V8's own states have no script.
    const bool is_scripts = !url.empty() || line >= 0;
    if (name.empty()) name = "(anonymous)";
    if (is_scripts) {
      name += fmt::format(" {}:{}:{}", url, line + 1, field_of<double>(frame["columnNumber"]) + 1);
    }
    const auto [known, is_new] = symbols_.try_emplace(name);
    if (is_new) {
      known->second = {static_cast<uint32_t>(symbols_.size() - 1),
                       is_scripts ? CodeKind::generated : CodeKind::engine, name};
      sink_.on_symbol(known->second);
    }
    return &known->second;
  }

  /// V8 gathers them from two queues, so some are a little out of order.
  std::vector<Timed> samples_of(element profile, int64_t time) {
    std::vector<Timed> samples;
    for_each(profile["timeDeltas"], [&](auto delta) {
      time = std::clamp(time + nanoseconds_of(delta), -(int64_t{1} << 61), int64_t{1} << 61);
      samples.emplace_back(time, 0);
    });
    size_t count = 0;
    for_each(profile["samples"], [&](auto id) {
      if (count < samples.size()) samples[count].second = field_of<int64_t>(id);
      ++count;
    });
    health_[Stat::damaged_events] += count - std::min(count, samples.size());
    samples.resize(std::min(count, samples.size()));
    std::ranges::stable_sort(samples, {}, &Timed::first);
    return samples;
  }

  void deliver(const std::vector<Timed>& samples, int64_t end) {
    std::vector<Frame> stack;
    for (size_t i = 0; i < samples.size(); ++i) {
      const auto [time, id] = samples[i];
      stack.clear();
      const auto leaf = nodes_.find(id);
      const Node* node = leaf != nodes_.end() ? &leaf->second : nullptr;
      for (; node != nullptr && node->symbol != nullptr && stack.size() < kMaxDepth;
           node = node->parent) {
        stack.push_back({node->symbol});
      }
      if (stack.empty()) {
        ++health_[Stat::damaged_events];
      } else if (stack[0].symbol->function != "(idle)") {
        const int64_t period =
            time_between(time, i + 1 < samples.size() ? samples[i + 1].first : end);
        ++health_.samples;
        sink_.on_sample({.time = time,
                         .thread = &thread_,
                         .period = std::clamp<int64_t>(period, 1, kMaxSamplePeriod),
                         .kind = stack[0].symbol->kind,
                         .stack = stack,
                         .is_cut = node != nullptr && node->symbol != nullptr});
      }
    }
  }

  Sink& sink_;
  Origin origin_;
  std::string text_;
  Health health_;
  // The file does not tell their ids.
  Process process_ = {.pid = 1, .name = "V8"};
  Thread thread_ = {.process = &process_, .tid = 1, .name = "JavaScript"};
  std::unordered_map<int64_t, Node> nodes_;
  std::map<std::string, Symbol> symbols_;
};

}  // namespace

// A trace of Chrome's may hold the same nodes in an event.
bool is_cpu_profile(std::string_view start) {
  start = without_byte_order_mark(start);
  const size_t first = start.find_first_not_of(" \t\r\n");
  const size_t nodes = start.find(R"("nodes")");
  return first != start.npos && start[first] == '{' && nodes < start.find('{', first + 1) &&
         start.find(R"("callFrame")") != start.npos;
}

std::unique_ptr<Importer> make_cpu_profile_parser(Sink& sink, const Origin& origin) {
  return std::make_unique<CpuProfileParser>(sink, origin);
}

}  // namespace jitprobe::trace::json
