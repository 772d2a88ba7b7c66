#include "platform/base64.hpp"

#include <openssl/evp.h>

#include "platform/errors.hpp"

namespace tuner {
namespace {

/// OpenSSL's encoder and decoder share a signature. Both may write a little past their result.
std::string convert(decltype(EVP_EncodeBlock)* function, std::string_view from) {
  std::string to(from.size() / 3 * 4 + 8, '\0');
  const int size =
      function(reinterpret_cast<unsigned char*>(to.data()),
               reinterpret_cast<const unsigned char*>(from.data()), static_cast<int>(from.size()));
  if (size < 0) throw InputError("its base64 is damaged");
  to.resize(static_cast<std::size_t>(size));
  return to;
}

}  // namespace

std::string to_base64(std::string_view bytes) { return convert(&EVP_EncodeBlock, bytes); }

Bytes from_base64(std::string_view text) {
  Bytes bytes = convert(&EVP_DecodeBlock, text);
  for (; text.ends_with('=') && !bytes.empty(); text.remove_suffix(1)) bytes.pop_back();
  return bytes;
}

}  // namespace tuner
