#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

struct mg_context;

namespace tomoseg {

/// Serves a few pages of text over plain HTTP.
class HttpServer {
 public:
  /// Called for each request, on any thread. With no text, or if it throws, the status is 503.
  using Page = std::function<std::optional<std::string>()>;
  using Pages = std::map<std::string, Page>;

  /// `address` is HOST:PORT.
  HttpServer(const std::string& address, Pages pages);

  int port() const;

 private:
  Pages pages_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace tomoseg
