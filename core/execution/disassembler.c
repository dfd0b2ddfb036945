#include "core/execution/disassembler.h"

size_t insn_text(char text[INSN_TEXT_ROOM], const char *mnemonic, const char *operands)
{
    char *end = mempcpy(text, mnemonic, strnlen(mnemonic, INSN_TEXT_ROOM / 2));
    *end = ' ';
    end += *operands != '\0';
    end = mempcpy(end, operands, strnlen(operands, (size_t)(text + INSN_TEXT_ROOM - 1 - end)));
    *end = '\0';
    return (size_t)(end - text);
}

#if TD_WITH_CAPSTONE

#include "base/os.h"
#include "core/execution/t32.h"
#include "core/model/error.h"

#include <capstone/capstone.h>
#include <dlfcn.h>

#define SPELL(number) #number
#define SPELL_VERSION(major, minor) SPELL(major) "." SPELL(minor)

/* Capstone fills in some of its global tables on first use. */
static os_mutex capstone_lock = OS_MUTEX_INIT;

struct capstone_functions {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_disasm) *disasm;
    __typeof__(cs_free) *free;
};

#ifdef TD_CAPSTONE_FILE

/* Capstone's tables hold some 77,000 addresses. Relocating them takes longer than dumping a small file, so
 * the library is loaded only when instructions are asked for. These are set once, under the lock. */
static struct capstone_functions capstone;

static bool load_capstone(void)
{
    void *library = dlopen(TD_CAPSTONE_FILE, RTLD_NOW);
    struct capstone_functions found;
    if (!library || !(found.open = dlsym(library, "cs_open")) ||
        !(found.close = dlsym(library, "cs_close")) || !(found.disasm = dlsym(library, "cs_disasm")) ||
        !(found.free = dlsym(library, "cs_free")))
        return false;
    capstone = found;
    return true;
}

bool disassembler_load(struct td_error *error)
{
    os_lock(&capstone_lock);
    bool is_loaded = capstone.open || load_capstone();
    os_unlock(&capstone_lock);
    if (!is_loaded)
        error_set(error, TD_IO_FAILED, "the insn level needs Capstone, which cannot be loaded: %s",
                  dlerror());
    return is_loaded;
}

#else

static const struct capstone_functions capstone = {cs_open, cs_close, cs_disasm, cs_free};

#endif

static const struct {
    cs_arch arch;
    cs_mode mode;
} targets[] = {
    [ISA_A64] = {CS_ARCH_ARM64, CS_MODE_ARM},
    [ISA_A32] = {CS_ARCH_ARM, CS_MODE_ARM | CS_MODE_V8},
    [ISA_T32] = {CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_V8},
    [ISA_X86_16] = {CS_ARCH_X86, CS_MODE_16},
    [ISA_X86_32] = {CS_ARCH_X86, CS_MODE_32},
    [ISA_X86_64] = {CS_ARCH_X86, CS_MODE_64},
};

const char *td_disassembler_version(void)
{
    return "Capstone " SPELL_VERSION(CS_API_MAJOR, CS_API_MINOR);
}

void disassemble(struct disassembler *disassembler, enum isa isa, uint8_t it_state, uint64_t address,
                 const uint8_t *code, size_t size, insn_text_visitor *visit, void *context)
{
    csh *handle = &disassembler->handles[isa];
    if (!*handle && !disassembler_load(NULL))
        return;
    /* Capstone learns of an IT block only from its start, so the rest of one is given an IT of its own. */
    uint8_t with_it[2 + 4 * 4] = {it_state, T32_IT >> 8};
    if (it_state) {
        size = min_u64(size, sizeof with_it - 2);
        memcpy(with_it + 2, code, size);
        code = with_it;
        size += 2;
        address -= 2;
    }
    cs_insn *insns = NULL;
    size_t count = 0;
    os_lock(&capstone_lock);
    /* Unlike cs_disasm_iter, this forgets a Thumb IT block that the call before left open. */
    if (*handle || capstone.open(targets[isa].arch, targets[isa].mode, handle) == CS_ERR_OK)
        count = capstone.disasm(*handle, code, size, address, 0, &insns);
    os_unlock(&capstone_lock);
    for (size_t i = it_state != 0;
         i < count && visit(context, insns[i].size, insns[i].mnemonic, insns[i].op_str); i++)
        continue;
    if (count)
        capstone.free(insns, count);
}

void disassembler_free(struct disassembler *disassembler)
{
    for (size_t i = 0; i < COUNT_OF(disassembler->handles); i++) {
        if (disassembler->handles[i])
            capstone.close(&disassembler->handles[i]);
    }
}

#else

const char *td_disassembler_version(void)
{
    return NULL;
}

void disassemble(struct disassembler *disassembler, enum isa isa, uint8_t it_state, uint64_t address,
                 const uint8_t *code, size_t size, insn_text_visitor *visit, void *context)
{
    (void)disassembler, (void)isa, (void)it_state, (void)address, (void)code, (void)size, (void)visit,
        (void)context;
}

void disassembler_free(struct disassembler *disassembler)
{
    (void)disassembler;
}

#endif

#ifndef TD_CAPSTONE_FILE

bool disassembler_load(struct td_error *error)
{
    (void)error;
    return true;
}

#endif
