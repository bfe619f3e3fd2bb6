#include "cli/support/view_server.h"

#include <fmt/format.h>
#include <httplib.h>
#include <jitprobe/exception.h>
#include <sys/random.h>

#include <array>
#include <fstream>
#include <map>

namespace jitprobe::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHost = "127.0.0.1";
constexpr size_t kPieceSize = 1 << 20;

std::string make_token() {
  std::array<uint8_t, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) throw Exception("can't get random bytes");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// Takes as long for a near guess as for a wild one.
bool starts_with_secret(std::string_view text, std::string_view secret) {
  if (text.size() < secret.size()) return false;
  unsigned difference = 0;
  for (size_t i = 0; i < secret.size(); ++i) difference |= text[i] ^ secret[i];
  return difference == 0;
}

const char* type_of(const fs::path& file) {
  static const std::map<std::string, const char*> kTypes = {
      {".html", "text/html; charset=utf-8"}, {".js", "text/javascript"},
      {".mjs", "text/javascript"},           {".css", "text/css"},
      {".wasm", "application/wasm"},         {".svg", "image/svg+xml"}};
  const auto type = kTypes.find(file.extension());
  return type == kTypes.end() ? "application/octet-stream" : type->second;
}

struct Served {
  fs::path file;
  const char* type;
};

/// No path is ever made from a request: it only picks among these.
std::map<std::string, Served> served_files(const fs::path& viewer, const fs::path& trace) {
  std::map<std::string, Served> files;
  for (const auto& entry : fs::recursive_directory_iterator(viewer)) {
    if (!entry.is_regular_file()) continue;
    files[entry.path().lexically_relative(viewer)] = {entry.path(), type_of(entry.path())};
  }
  files["trace"] = {trace, "application/octet-stream"};
  return files;
}

void send(const Served& served, httplib::Response& response) {
  auto file = std::make_shared<std::ifstream>(served.file, std::ios::binary | std::ios::ate);
  if (!*file) {
    response.status = 404;
    return;
  }
  const auto size = static_cast<size_t>(file->tellg());
  if (size == 0) return;
  response.set_content_provider(size, served.type,
                                [file](size_t offset, size_t length, httplib::DataSink& sink) {
                                  std::string piece(std::min(length, kPieceSize), '\0');
                                  file->seekg(static_cast<std::streamoff>(offset));
                                  return file->read(piece.data(), std::ssize(piece)) &&
                                         sink.write(piece.data(), piece.size());
                                });
}

}  // namespace

void serve_viewer(const fs::path& viewer, const fs::path& trace, int port,
                  const std::function<void(const std::string& url)>& on_ready) {
  httplib::Server server;
  server.set_socket_options([](int /*socket*/) {});  // By default, it would share its port.
  server.set_payload_max_length(0);
  server.set_default_headers({
      {"Content-Security-Policy",
       "default-src 'self' blob: data:; script-src 'self' blob: 'wasm-unsafe-eval'; "
       "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Embedder-Policy", "require-corp"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"},
      {"Cache-Control", "no-store"},
  });
  const int bound = port == 0                          ? server.bind_to_any_port(kHost)
                    : server.bind_to_port(kHost, port) ? port
                                                       : -1;
  if (bound < 0) {
    throw Exception(fmt::format("can't listen on {}:{}; choose another --port", kHost, port));
  }

  const std::string host = fmt::format("{}:{}", kHost, bound);
  const std::string origin = "http://" + host;
  const std::string root = fmt::format("/{}/", make_token());
  const std::map<std::string, Served> files = served_files(viewer, trace);
  server.set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
    // The check of the host stops a foreign name that has been pointed at loopback.
    const bool is_own =
        request.get_header_value("Host") == host &&
        (!request.has_header("Origin") || request.get_header_value("Origin") == origin);
    if (!is_own || !starts_with_secret(request.path, root) || request.method != "GET") {
      response.status = 403;
    } else if (const auto served = files.find(request.path.substr(root.size()));
               served != files.end()) {
      send(served->second, response);
    } else {
      response.status = 404;
    }
    return httplib::Server::HandlerResponse::Handled;
  });

  std::string url = origin + root + "index.html?trace=";
  for (const char c : trace.filename().string()) {
    const auto byte = static_cast<unsigned char>(c);
    url += std::isalnum(byte) != 0 || c == '.' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  on_ready(url);
  if (!server.listen_after_bind()) throw Exception("the viewer's server has failed");
}

}  // namespace jitprobe::cli
