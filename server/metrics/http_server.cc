#include "server/metrics/http_server.h"

#include <civetweb.h>

#include <array>
#include <stdexcept>

namespace tomoseg {
namespace {

int Answer(mg_connection* connection, void* page) {
  std::optional<std::string> text;
  try {
    text = (*static_cast<HttpServer::Page*>(page))();
  } catch (const std::exception&) {
    text.reset();
  }
  if (!text) {
    mg_send_http_error(connection, 503, "%s", "");
    return 503;
  }
  mg_send_http_ok(connection, "text/plain; version=0.0.4; charset=utf-8", text->size());
  mg_write(connection, text->data(), text->size());
  return 200;
}

}  // namespace

HttpServer::HttpServer(const std::string& address, Pages pages)
    : pages_(std::move(pages)), context_(nullptr, mg_stop) {
  // Enough threads that scrapes which wait for the database leave some for the probes.
  std::array<const char*, 5> options = {"listening_ports", address.c_str(), "num_threads", "6"};
  context_.reset(mg_start(nullptr, nullptr, options.data()));
  if (!context_) throw std::runtime_error("cannot serve metrics on " + address);
  for (auto& [path, page] : pages_) {
    mg_set_request_handler(context_.get(), path.c_str(), Answer, &page);
  }
}

int HttpServer::port() const {
  mg_server_port port{};
  mg_get_server_ports(context_.get(), 1, &port);
  return port.port;
}

}  // namespace tomoseg
