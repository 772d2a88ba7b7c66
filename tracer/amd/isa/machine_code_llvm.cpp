#include <fmt/core.h>
#include <llvm-c/Target.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/MC/MCCodeEmitter.h>
#include <llvm/MC/MCContext.h>
#include <llvm/MC/MCDisassembler/MCDisassembler.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCObjectFileInfo.h>
#include <llvm/MC/MCParser/MCAsmParser.h>
#include <llvm/MC/MCParser/MCTargetAsmParser.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCStreamer.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/MCTargetOptions.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

#include <map>

#include "platform/errors.hpp"
#include "platform/text.hpp"
#include "tracer/amd/isa/machine_code.hpp"

namespace tuner::tracer::amd {
namespace {

template <class Part>
using Owned = std::unique_ptr<Part>;

const llvm::Target& amdgpu(const llvm::Triple& triple) {
  static const llvm::Target* const found = [&] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
    LLVMInitializeAMDGPUAsmParser();
    std::string error;
    return llvm::TargetRegistry::lookupTarget(triple, error);
  }();
  return *found;
}

/// LLVM's description of one target at one wave size.
struct Machine {
  Machine(const Target& target, std::uint32_t lanes)
      : subtarget(backend.createMCSubtargetInfo(triple, target.name,
                                                fmt::format("+wavefrontsize{}", lanes))) {}

  llvm::Triple triple{"amdgcn-amd-amdhsa"};
  const llvm::Target& backend = amdgpu(triple);
  llvm::MCTargetOptions options;
  Owned<llvm::MCRegisterInfo> registers{backend.createMCRegInfo(triple)};
  Owned<llvm::MCAsmInfo> syntax{backend.createMCAsmInfo(*registers, triple, options)};
  Owned<llvm::MCInstrInfo> instructions{backend.createMCInstrInfo()};
  Owned<llvm::MCSubtargetInfo> subtarget;
  llvm::SourceMgr sources;
  llvm::MCContext context{triple, syntax.get(), registers.get(), subtarget.get(), &sources};
};

class Decoder {
 public:
  Decoder(const Target& target, std::uint32_t lanes) : machine_(target, lanes), lanes_(lanes) {}

  Instruction decode(std::string_view bytes, std::uint32_t offset) {
    llvm::MCInst decoded;
    std::uint64_t size = 0;
    // LLVM 22 crashes on a truncated literal, so it decodes from a zero-padded window.
    std::array<std::uint8_t, 32> window{};
    const std::size_t present_bytes =
        bytes.copy(reinterpret_cast<char*>(window.data()), window.size(), offset);
    // A soft failure is accepted. It means an unexpected value in a field that the hardware
    // ignores, such as older compilers left in v_cmpx.
    const bool is_sound =
        disassembler_->getInstruction(decoded, size, window, offset, llvm::nulls()) !=
            llvm::MCDisassembler::Fail &&
        size <= present_bytes;
    const llvm::MCInstrDesc& facts = machine_.instructions->get(decoded.getOpcode());
    if (!is_sound || !std::ranges::all_of(decoded, &llvm::MCOperand::isValid)) {
      throw InputError(fmt::format("its bytes at {:#x} are no instruction", offset));
    }

    Registers reads;
    Registers writes;
    for (unsigned index = 0; index < decoded.getNumOperands(); ++index) {
      const llvm::MCOperand& operand = decoded.getOperand(index);
      if (operand.isReg()) {
        (index < facts.getNumDefs() ? writes : reads) |= set_of(operand.getReg());
      }
    }
    // LLVM lists all of VCC and EXEC, but wave32 uses only their low words.
    const Registers present =
        lanes_ == 32 ? ~Registers().set(place::vcc + 1).set(place::exec + 1) : Registers().set();
    for (const llvm::MCPhysReg each : facts.implicit_uses()) reads |= set_of(each) & present;
    for (const llvm::MCPhysReg each : facts.implicit_defs()) writes |= set_of(each) & present;

    std::string text;
    llvm::raw_string_ostream stream(text);
    printer_->printInst(&decoded, offset, "", *machine_.subtarget, stream);
    Instruction instruction = make_instruction(text, reads, writes);
    instruction.offset = offset;
    instruction.bytes = bytes.substr(offset, size);
    return instruction;
  }

 private:
  const Registers& set_of(llvm::MCRegister id) {
    const auto [entry, is_new] = sets_.try_emplace(id.id());
    if (is_new && id.isValid() && machine_.registers->getName(id) == std::string_view("SCC")) {
      entry->second.set(place::scc);
    } else if (is_new && id.isValid()) {
      for (const std::uint32_t place : places_by_name(machine_.registers->getName(id))) {
        entry->second.set(place);
      }
    }
    return entry->second;
  }

  /// Parses LLVM's register names, such as "VGPR2_VGPR3", "VGPR7_HI16", "TTMP9_gfx9plus", "VCC_LO".
  static std::vector<std::uint32_t> places_by_name(std::string_view name) {
    const std::string lower = lower_case(name);
    std::vector<std::uint32_t> places = registers_in(lower);
    if (!places.empty()) return places;
    for (const std::string_view part : split(lower, "_")) {
      std::string operand(part);
      if (operand.find("gpr") == 1) operand.erase(1, 3);
      std::ranges::copy(registers_in(operand), std::back_inserter(places));
    }
    return places;
  }

  Machine machine_;
  std::uint32_t lanes_;
  Owned<llvm::MCDisassembler> disassembler_{
      machine_.backend.createMCDisassembler(*machine_.subtarget, machine_.context)};
  Owned<llvm::MCInstPrinter> printer_{machine_.backend.createMCInstPrinter(
      machine_.triple, 0, *machine_.syntax, *machine_.instructions, *machine_.registers)};
  std::map<unsigned, Registers> sets_;
};

/// Takes what the assembler parses, and keeps each instruction's bytes.
class Encodings : public llvm::MCStreamer {
 public:
  explicit Encodings(Machine& machine)
      : MCStreamer(machine.context),
        emitter_(machine.backend.createMCCodeEmitter(*machine.instructions, machine.context)) {}

  void emitInstruction(const llvm::MCInst& instruction,
                       const llvm::MCSubtargetInfo& subtarget) override {
    llvm::SmallVector<char> bytes;
    llvm::SmallVector<llvm::MCFixup> fixups;
    emitter_->encodeInstruction(instruction, bytes, fixups, subtarget);
    all.emplace_back(bytes.begin(), bytes.end());
  }
  bool emitSymbolAttribute(llvm::MCSymbol* /*symbol*/, llvm::MCSymbolAttr /*which*/) override {
    return true;
  }
  void emitCommonSymbol(llvm::MCSymbol* /*symbol*/, std::uint64_t /*size*/,
                        llvm::Align /*alignment*/) override {}

  std::vector<Bytes> all;

 private:
  Owned<llvm::MCCodeEmitter> emitter_;
};

}  // namespace

bool is_built_in() { return true; }

Code decode(const Target& target, std::uint32_t lanes, std::string_view bytes) {
  Decoder decoder(target, lanes);
  Code code;
  for (std::uint32_t offset = 0; offset < bytes.size(); offset = code.back().end()) {
    code.push_back(decoder.decode(bytes, offset));
  }
  return code;
}

std::vector<Bytes> assemble(const Target& target, std::uint32_t lanes,
                            const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  Machine machine(target, lanes);
  machine.sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text), {});
  std::string complaint;
  machine.sources.setDiagHandler(
      [](const llvm::SMDiagnostic& problem, void* kept) {
        *static_cast<std::string*>(kept) =
            (problem.getLineContents() + ": " + problem.getMessage()).str();
      },
      &complaint);
  const Owned<llvm::MCObjectFileInfo> sections(
      machine.backend.createMCObjectFileInfo(machine.context, false));
  machine.context.setObjectFileInfo(sections.get());

  Encodings encodings(machine);
  machine.backend.createNullTargetStreamer(encodings);  // The streamer owns it.
  const Owned<llvm::MCAsmParser> parser(
      llvm::createMCAsmParser(machine.sources, machine.context, encodings, *machine.syntax));
  const Owned<llvm::MCTargetAsmParser> target_parser(machine.backend.createMCAsmParser(
      *machine.subtarget, *parser, *machine.instructions, machine.options));
  parser->setTargetParser(*target_parser);
  if (parser->Run(false) || encodings.all.size() != lines.size()) {
    throw std::logic_error(fmt::format("for {}, {}", target.name, complaint));
  }
  return std::move(encodings.all);
}

}  // namespace tuner::tracer::amd
