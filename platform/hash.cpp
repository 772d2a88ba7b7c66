#include "platform/hash.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <fstream>
#include <memory>
#include <stdexcept>

#include "platform/errors.hpp"

namespace tuner {

std::string sha256(std::string_view bytes) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string sha256_of_file(const std::filesystem::path& file) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> state(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_DigestInit(state.get(), EVP_sha256());
  std::ifstream stream(file, std::ios::binary);
  std::string piece(std::size_t{1} << 16, 0);
  while (stream) {
    stream.read(piece.data(), std::ssize(piece));
    EVP_DigestUpdate(state.get(), piece.data(), static_cast<std::size_t>(stream.gcount()));
  }
  std::array<unsigned char, 32> digest{};
  if (!stream.eof() || EVP_DigestFinal(state.get(), digest.data(), nullptr) != 1) {
    throw InputError(file.string() + ": cannot be read");
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string hash_of_parts(const std::vector<std::string>& parts) {
  std::string joined;
  for (const std::string& part : parts) joined += fmt::format("{}:{}", part.size(), part);
  return sha256(joined);
}

}  // namespace tuner
