#pragma once

// The names within a server's data folder that its local clients rely on.

namespace tomoseg::server_folder {

/// Only the server's user can enter it.
inline constexpr const char* kSocketFolder = "run";
inline constexpr const char* kSocket = "run/socket";
/// Locked by the one server that uses the folder.
inline constexpr const char* kServerLock = "server.lock";
/// Each client of a private server holds a shared lock; the server ends when none does.
inline constexpr const char* kClientsLock = "clients.lock";
/// A private server closes this descriptor once it listens.
inline constexpr int kReadyDescriptor = 3;

}  // namespace tomoseg::server_folder
