//===- Weights.cpp - An object file of large constants --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM would hold three more copies of each: in its module, in its assembler
// and in the object that it writes.
//
//===----------------------------------------------------------------------===//

#include "mx/Target/LLVM/Translate.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/Object/ELFTypes.h"
#include "llvm/TargetParser/Triple.h"

using namespace mlir;
using namespace mlir::mx;
using namespace llvm::ELF;

using Elf = llvm::object::ELF64LE;

/// LLVM may fold loads from a smaller constant.
static constexpr size_t kMinBytes = 1 << 16;
/// More could be out of the reach of code that was not generated for it.
static constexpr size_t kMaxTotalBytes = 1 << 30;
static constexpr size_t kAlignment = 64;

static ArrayRef<char> getLargeData(LLVM::GlobalOp global) {
  auto resource =
      dyn_cast_or_null<DenseResourceElementsAttr>(global.getValueOrNull());
  return resource && global.getConstant() &&
                 resource.getData().size() >= kMinBytes
             ? resource.getData()
             : ArrayRef<char>();
}

template <typename T>
static StringRef getBytes(ArrayRef<T> records) {
  return {reinterpret_cast<const char *>(records.data()),
          records.size() * sizeof(T)};
}

void mx::extractWeights(ModuleOp module, const Processor &processor,
                        raw_ostream &os) {
  size_t total = 0;
  for (LLVM::GlobalOp global : module.getOps<LLVM::GlobalOp>())
    total += llvm::alignTo(getLargeData(global).size(), kAlignment);

  enum { Data = 1, Symbols, Names, SectionCount };
  std::string names("\0.rodata\0", 9);
  SmallVector<Elf::Sym> symbols(1);
  SmallVector<ArrayRef<char>> contents;
  size_t size = 0;
  for (LLVM::GlobalOp global : module.getOps<LLVM::GlobalOp>()) {
    ArrayRef<char> data = getLargeData(global);
    if (data.empty() || total > kMaxTotalBytes)
      continue;
    Elf::Sym &symbol = symbols.emplace_back();
    symbol.st_name = names.size();
    symbol.st_shndx = Data;
    symbol.st_value = size;
    symbol.st_size = data.size();
    symbol.setBindingAndType(STB_GLOBAL, STT_OBJECT);
    symbol.setVisibility(STV_HIDDEN);
    names += global.getSymName().str() + '\0';
    contents.push_back(data);
    size += llvm::alignTo(data.size(), kAlignment);
    global.removeValueAttr();
    global.setLinkage(LLVM::Linkage::External);
    global.setVisibility_(LLVM::Visibility::Hidden);
    global.setDsoLocal(true);
  }

  // The headers fill whole lines, and the sections follow them in order.
  std::array<Elf::Shdr, SectionCount> sections = {};
  size_t offset = sizeof(Elf::Ehdr) + sizeof(sections);
  for (auto [index, type, bytes] :
       {std::tuple(Data, SHT_PROGBITS, size),
        {Symbols, SHT_SYMTAB, symbols.size_in_bytes()},
        {Names, SHT_STRTAB, names.size()}}) {
    sections[index].sh_type = type;
    sections[index].sh_offset = std::exchange(offset, offset + bytes);
    sections[index].sh_size = bytes;
  }
  sections[Data].sh_name = 1;
  sections[Data].sh_flags = SHF_ALLOC;
  sections[Data].sh_addralign = kAlignment;
  sections[Symbols].sh_link = Names;
  sections[Symbols].sh_info = 1;
  sections[Symbols].sh_entsize = sizeof(Elf::Sym);

  Elf::Ehdr header = {
      {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT}};
  header.e_type = ET_REL;
  header.e_machine =
      llvm::Triple(processor.triple).isX86() ? EM_X86_64 : EM_AARCH64;
  header.e_version = EV_CURRENT;
  header.e_shoff = sizeof(header);
  header.e_ehsize = sizeof(header);
  header.e_shentsize = sizeof(Elf::Shdr);
  header.e_shnum = SectionCount;
  header.e_shstrndx = Names;

  os << getBytes<Elf::Ehdr>(header) << getBytes<Elf::Shdr>(sections);
  for (ArrayRef<char> data : contents)
    (os << getBytes(data)).write_zeros(-data.size() % kAlignment);
  os << getBytes<Elf::Sym>(symbols) << names;
}
