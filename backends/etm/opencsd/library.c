#include "backends/etm/opencsd/library.h"

#include "base/os.h"

#include <stdio.h>

#if defined(__SANITIZE_ADDRESS__)
#define CHECKS_LEAKS 1
#elif defined(__has_feature)
#define CHECKS_LEAKS __has_feature(address_sanitizer)
#else
#define CHECKS_LEAKS 0
#endif
#if CHECKS_LEAKS
#include <sanitizer/lsan_interface.h>
#endif

/* The library keeps its trees, decoders and error sources in global lists. */
static os_mutex vendor_lock = OS_MUTEX_INIT;

void library_version_text(char *text, size_t size)
{
    snprintf(text, size, "%s", ocsd_get_version_str());
}

bool library_versions_agree(uint32_t built, uint32_t loaded)
{
    /* The structs grew in 1.4.0 under the same soname, and then kept their layout at least up to 1.8. */
    enum { GROWN = OPENCSD(1, 4, 0), UNCHECKED = OPENCSD(1, 9, 0) };
    return built >> 8 == loaded >> 8 ||
           (min_u64(built, loaded) >= GROWN && max_u64(built, loaded) < UNCHECKED);
}

bool library_fits_build(char *reason, size_t size)
{
    if (library_versions_agree(OCSD_VER_NUM, ocsd_get_version()))
        return true;
    snprintf(reason, size,
             "this program was built with OpenCSD " OCSD_VER_STRING
             " but has loaded %s, whose structs may differ: build it again with that version",
             ocsd_get_version_str());
    return false;
}

union configuration {
    ocsd_etmv4_cfg etm4;
    ocsd_etmv3_cfg etm3;
    ocsd_ptm_cfg ptm;
    ocsd_stm_cfg stm;
};

/* Returns the decoder's name. The trace ID does not matter to a tree with one source. */
static const char *configure(const struct unit *unit, bool for_elements, union configuration *configuration)
{
    enum { ANY_ID = 1 };
    const uint32_t *registers = unit->registers;
    ocsd_core_profile_t profile = unit->is_m_profile ? profile_CortexM : profile_CortexA;
    switch (unit->protocol) {
    case PROTOCOL_ETM3:
        configuration->etm3 = (ocsd_etmv3_cfg){
            registers[ETMIDR], registers[ETMCR], registers[ETMCCER], ANY_ID, ARCH_V7, profile};
        return OCSD_BUILTIN_DCD_ETMV3;
    case PROTOCOL_PTM:
        configuration->ptm =
            (ocsd_ptm_cfg){registers[ETMIDR], registers[ETMCR], registers[ETMCCER], ANY_ID, ARCH_V7, profile};
        return OCSD_BUILTIN_DCD_PTM;
    case PROTOCOL_STM:
        configuration->stm =
            (ocsd_stm_cfg){.reg_tcsr = ANY_ID << 16, .reg_feat3r = 0x10000, .reg_devid = 0xff};
        return OCSD_BUILTIN_DCD_STM;
    default:
        /* ETE goes through the ETMv4 decoder, which is the same code, because only that one takes a packet
         * callback before 1.7.1. The newest architecture only adds branches that older cores cannot run.
         * Every M profile is followed as v7-M: see follower_feed. */
        configuration->etm4 = (ocsd_etmv4_cfg){
            .reg_idr0 = registers[TRCIDR0],
            .reg_idr1 = unit_versioned_idr1(unit),
            .reg_idr2 = registers[TRCIDR2],
            .reg_idr8 = registers[TRCIDR8],
            .reg_configr = registers[TRCCONFIGR],
            .reg_traceidr = ANY_ID,
            .arch_ver = unit->is_m_profile && (unit->is_v7 || for_elements) ? ARCH_V7 : ARCH_AA64,
            .core_prof = profile,
        };
        return OCSD_BUILTIN_DCD_ETMV4I;
    }
}

static ocsd_err_t attach_element_callback(dcd_tree_handle_t tree, FnTraceElemIn on_element, void *context)
{
    /* Before 1.4.1 the library never frees the few bytes that hold this callback. */
#if CHECKS_LEAKS
    __lsan_disable();
#endif
    ocsd_err_t status = ocsd_dt_set_gen_elem_outfn(tree, on_element, context);
#if CHECKS_LEAKS
    __lsan_enable();
#endif
    return status;
}

static dcd_tree_handle_t make_tree(const struct unit *unit, FnDefPktDataMon on_packet,
                                   FnTraceElemIn on_element, void *context)
{
    union configuration configuration;
    const char *decoder = configure(unit, on_element != NULL, &configuration);
    /* Unless told to halt at a fault, the library resets itself and goes on using what it has just freed. */
    int depth = on_element ? OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS
                           : OCSD_CREATE_FLG_PACKET_PROC;
    unsigned char slot = 0;

    os_lock(&vendor_lock);
    /* Otherwise every decoding error writes to a string that all trees share. */
    ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
    dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
    ocsd_err_t status =
        tree ? ocsd_dt_create_decoder(tree, decoder, depth, &configuration, &slot) : OCSD_ERR_MEM;
    if (status == OCSD_OK && on_element)
        status = attach_element_callback(tree, on_element, context);
    else if (status == OCSD_OK)
        status =
            ocsd_dt_attach_packet_callback(tree, slot, OCSD_C_API_CB_PKT_MON, (void *)on_packet, context);
    if (tree && status != OCSD_OK)
        ocsd_destroy_dcd_tree(tree);
    os_unlock(&vendor_lock);
    return status == OCSD_OK ? tree : NULL;
}

dcd_tree_handle_t library_packet_tree(const struct unit *unit, FnDefPktDataMon on_packet, void *context)
{
    return make_tree(unit, on_packet, NULL, context);
}

dcd_tree_handle_t library_element_tree(const struct unit *unit, FnTraceElemIn on_element, void *context)
{
    return make_tree(unit, NULL, on_element, context);
}

void library_free_tree(dcd_tree_handle_t tree)
{
    if (!tree)
        return;
    /* Before 1.5.5 a tree does not free its code reader. */
    ocsd_dt_remove_mem_acc(tree, 0, OCSD_MEM_SPACE_ANY);
    os_lock(&vendor_lock);
    ocsd_destroy_dcd_tree(tree);
    os_unlock(&vendor_lock);
}

bool library_set_code_reader(dcd_tree_handle_t tree, Fn_MemAcc_CB read, void *context)
{
    /* Removing the reader is the only way to the cache that every version has. */
    ocsd_dt_remove_mem_acc(tree, 0, OCSD_MEM_SPACE_ANY);
    /* The cache reads outside itself for an instruction that would wrap around the address space. */
    const uint64_t last_address = UINT64_MAX - 4;
    return ocsd_dt_add_callback_mem_acc(tree, 0, last_address, OCSD_MEM_SPACE_ANY, read, context) == OCSD_OK;
}
