#include "platform/process/shared_library.hpp"

#include <dlfcn.h>

#include "platform/errors.hpp"

namespace tuner {

SharedLibrary::SharedLibrary(const std::string& name, Symbols symbols)
    : handle_(dlopen(name.c_str(), RTLD_NOW | (symbols == Symbols::global ? RTLD_GLOBAL : 0))) {
  if (handle_ == nullptr) throw Unavailable(dlerror());
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw Unavailable(dlerror());
  return address;
}

}  // namespace tuner
