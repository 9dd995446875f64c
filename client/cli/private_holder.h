#pragma once

namespace tomoseg {

/// Keeps the private server running for a client in another language, whose child this process is.
/// Prints the server's address, and does so again, once the server runs, for each line "revive" on
/// standard input. Returns at any other line, or at the end of the input.
void HoldPrivateServer();

}  // namespace tomoseg
