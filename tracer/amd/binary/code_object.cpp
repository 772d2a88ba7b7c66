#include "tracer/amd/binary/code_object.hpp"

#include <map>

#include "platform/json.hpp"
#include "tracer/amd/binary/metadata_note.hpp"

namespace tuner::tracer::amd {
namespace {

constexpr std::uint8_t abi_of_version_4 = 2;
constexpr std::uint32_t most_segments = 64;

struct Symbols {
  std::map<std::string_view, std::uint64_t> addresses;
  std::map<std::uint64_t, std::uint64_t> function_bytes;  ///< By address.
};

Symbols read_symbols(const Elf& elf) {
  Symbols symbols;
  ReadingBudget budget(elf);
  for (std::uint32_t table = 0; table < elf.section_count(); ++table) {
    const Elf64_Shdr section = elf.section(table);
    if (section.sh_type != SHT_DYNSYM && section.sh_type != SHT_SYMTAB) continue;
    for (const std::uint64_t offset : elf.entries<Elf64_Sym>(table)) {
      const auto symbol = elf.read<Elf64_Sym>(offset);
      const std::string_view name = elf.string_at(section.sh_link, symbol.st_name);
      budget.spend(sizeof(symbol) + name.size());
      symbols.addresses[name] = symbol.st_value;
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
        symbols.function_bytes[symbol.st_value] = symbol.st_size;
      }
    }
  }
  return symbols;
}

/// The type is checked first: nlohmann_json would cast a huge float, which is undefined behaviour.
std::uint32_t count_at(const Json& entry, const char* key) {
  if (!entry.at(key).is_number_integer() || entry.at(key) < 0 || entry.at(key) > 1 << 20) {
    throw InputError(std::string("damaged code object: its metadata has a wrong ") + key);
  }
  return entry.at(key);
}

Kernel kernel_of(const Json& entry) {
  Kernel kernel;
  kernel.name = entry.at(".name");
  kernel.scalars = count_at(entry, ".sgpr_count");
  kernel.vectors = count_at(entry, ".vgpr_count");
  if (entry.contains(".agpr_count")) kernel.accumulators = count_at(entry, ".agpr_count");
  for (const Json& argument : entry.value(".args", Json::array())) {
    if (argument.at(".value_kind").get<std::string>().starts_with("hidden_")) continue;
    kernel.argument_bytes.push_back(count_at(argument, ".size"));
  }
  return kernel;
}

}  // namespace

std::uint32_t Descriptor::allocated_vectors(const Target& target) const {
  return (get(field::vector_steps) + 1) * target.counting_step(lanes());
}

std::uint32_t Descriptor::granted_vectors(const Target& target) const {
  const std::uint32_t limit =
      target.has_unified_file() ? (get(field::accumulator_offset) + 1) * 4 : 256;
  return std::min(allocated_vectors(target), limit);
}

std::uint32_t Descriptor::granted_scalars(const Target& target) const {
  if (target.generation > 9) return target.scalar_registers();
  return std::min((get(field::scalar_steps) + 1) * 8 - target.reserved_scalars(),
                  target.scalar_registers());
}

bool is_code_object(std::string_view bytes) {
  Elf64_Ehdr head{};
  bytes.copy(reinterpret_cast<char*>(&head), sizeof(head));
  return bytes.starts_with(ELFMAG) && head.e_machine == EM_AMDGPU;
}

CodeObject::CodeObject(Bytes bytes) : elf_(std::move(bytes)) {
  const Elf64_Ehdr head = elf_.header();
  if (!is_code_object(elf_.bytes())) throw InputError("not a code object");
  if (head.e_type != ET_DYN) throw InputError("the code object is not linked yet");
  if (head.e_ident[EI_ABIVERSION] < abi_of_version_4) {
    throw InputError("the code object is older than version 4");
  }
  if (head.e_phnum > most_segments) throw InputError("damaged code object: too many segments");
  try {
    read_metadata();
  } catch (const Json::exception& error) {
    throw InputError(std::string("damaged code object: in its metadata, ") + error.what());
  }
}

void CodeObject::read_metadata() {
  const Json metadata = MetadataNote(elf_).document();
  const std::string triple = metadata.at("amdhsa.target");
  target_id_ = triple.substr(std::min(triple.find("gfx"), triple.size()));
  const Symbols symbols = read_symbols(elf_);
  for (const Json& entry : metadata.at("amdhsa.kernels").get_ref<const Json::array_t&>()) {
    Kernel& kernel = kernels_.emplace_back(kernel_of(entry));
    const auto symbol = symbols.addresses.find(entry.at(".symbol").get<std::string>());
    if (symbol == symbols.addresses.end()) {
      throw InputError("damaged code object: a kernel has no descriptor");
    }
    kernel.descriptor_address = symbol->second;
    kernel.descriptor = elf_.read<Descriptor>(file_offset(symbol->second, sizeof(Descriptor)));
    const auto function = symbols.function_bytes.find(kernel.address());
    if (function != symbols.function_bytes.end()) kernel.code_bytes = function->second;
    code(kernel);
  }
}

const Target* CodeObject::target() const {
  return find_target(static_cast<std::uint8_t>(elf_.header().e_flags));
}

const Kernel* CodeObject::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find(kernels_, name, &Kernel::name);
  return found != kernels_.end() ? &*found : nullptr;
}

std::string_view CodeObject::code(const Kernel& kernel) const {
  return std::string_view(elf_.bytes())
      .substr(file_offset(kernel.address(), kernel.code_bytes), kernel.code_bytes);
}

std::uint64_t CodeObject::file_offset(std::uint64_t address, std::uint64_t bytes) const {
  const std::uint64_t size = elf_.bytes().size();
  for (const Elf64_Phdr& segment : elf_.segments()) {
    const std::uint64_t into = address - segment.p_vaddr;
    const bool is_in_file = segment.p_offset <= size && segment.p_filesz <= size - segment.p_offset;
    if (segment.p_type == PT_LOAD && is_in_file && into <= segment.p_filesz &&
        bytes <= segment.p_filesz - into) {
      return segment.p_offset + into;
    }
  }
  throw InputError("damaged code object: a kernel lies outside its segments");
}

}  // namespace tuner::tracer::amd
