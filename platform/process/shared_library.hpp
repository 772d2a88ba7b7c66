#pragma once

#include <string>

namespace tuner {

/// The library is never unloaded, since CUDA's libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// Whether libraries that are loaded later can use this library's symbols.
  enum class Symbols : bool { local, global };

  /// Throws Unavailable with the loader's reason.
  explicit SharedLibrary(const std::string& name, Symbols symbols = Symbols::local);

  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;

  void* handle_;
};

}  // namespace tuner
