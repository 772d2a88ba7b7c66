#include "platform/hash.hpp"

// The newer EVP functions fail once OpenSSL's exit handler has run, and the injected library
// hashes while the user's program exits.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>

#include "platform/errors.hpp"

namespace tuner {

namespace {

std::string finish_digest(SHA256_CTX& state) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &state);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string sha256(std::string_view bytes) {
  SHA256_CTX state{};
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  return finish_digest(state);
}

std::string sha256_of_file(const std::filesystem::path& file) {
  SHA256_CTX state{};
  SHA256_Init(&state);
  std::ifstream stream(file, std::ios::binary);
  std::string piece(std::size_t{1} << 16, 0);
  while (stream) {
    stream.read(piece.data(), std::ssize(piece));
    SHA256_Update(&state, piece.data(), static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream.eof()) throw InputError(file.string() + ": cannot be read");
  return finish_digest(state);
}

std::string hash_of_parts(const std::vector<std::string>& parts) {
  std::string joined;
  for (const std::string& part : parts) joined += fmt::format("{}:{}", part.size(), part);
  return sha256(joined);
}

}  // namespace tuner
