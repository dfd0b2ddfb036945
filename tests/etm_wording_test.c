/* Our packet and element lines against the strings that OpenCSD itself makes of the same trace. */
#include "support/needs.h"
#include "support/workspace.h"

#include <criterion/criterion.h>

#if TD_WITH_OPENCSD
#include "backends/etm/opencsd/library.h"

#include <stdio.h>

enum { TRACE_SIZE = 1 << 16, SYNC_EVERY = 64, TEXT_SIZE = 256, CODE_ADDRESS = 0x400000 };

struct comparison {
    ocsd_trace_protocol_t protocol;
    char *texts[TRACE_SIZE];
    size_t count;
};

static void erase(char *text, const char *part)
{
    for (char *at; (at = strstr(text, part));)
        memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
}

static void replace(char *text, const char *part, const char *same_size)
{
    char *at = strstr(text, part);
    if (at)
        memcpy(at, same_size, strlen(part));
}

static void end_at(char *text, const char *part, const char *end)
{
    char *at = strstr(text, part);
    if (at)
        memcpy(at, end, strlen(end) + 1);
}

/* Takes out spacing, the library's slips of the pen, and what only some of its versions print. */
static void normalise(char *text)
{
    erase(text, " ");
    replace(text, "I_SCR_", "I_SRC_");
    replace(text, "L_32IS1:Address&Context,Long,32bit,IS0", "L_32IS1:Address&Context,Long,32bit,IS1");
    replace(text, "([reset-decoder])", "([init-decoder]) ");
    erase(text, " ");
    if (strstr(text, "I_Q:") && strstr(text, ");["))
        end_at(text, "~[", ""); /* an earlier packet's update */
    erase(text, ";DecoderSyncpointTINFO");
    end_at(text, ";INITSPECDEPTH", "");
    end_at(text, ";Memspace", ")");
    end_at(text, "INCOMPLETE_EOT", "");
    if (ocsd_get_version() < OPENCSD(1, 6, 1) && strstr(text, "I_CCNT"))
        end_at(text, ";Commit(", "");
}

/* The library prints these from unset memory or as raw characters, or its old versions omit bits. */
static bool is_misprinted(ocsd_trace_protocol_t protocol, const void *packet, const uint8_t *bytes)
{
    const ocsd_etmv3_pkt *etm3 = packet;
    const ocsd_etmv4_i_pkt *etm4 = packet;
    if (protocol == OCSD_PROTOCOL_ETMV3)
        return etm3->type == ETM3_PKT_VMID || (etm3->exception.bits.present && etm3->exception.number >= 16);
    if (protocol == OCSD_PROTOCOL_PTM)
        return ((const ocsd_ptm_pkt *)packet)->type == PTM_PKT_VMID;
    if (protocol == OCSD_PROTOCOL_ETMV4I && etm4->type == ETM4_PKT_I_TRACE_INFO &&
        etm4->trace_info.bits.cc_enabled && !etm4->pkt_valid.bits.cc_thresh_valid)
        return true;
    return protocol == OCSD_PROTOCOL_ETMV4I && ocsd_get_version() < OPENCSD(1, 6, 1) &&
           ((etm4_updates_context(etm4) && packet_security_state(etm4, bytes) >= SECURITY_ROOT) ||
            (etm4->type == ETM4_PKT_I_TRACE_INFO && etm4->trace_info.val > UINT8_MAX));
}

static void keep(struct comparison *comparison, char *text)
{
    cr_assert_lt(comparison->count, TRACE_SIZE);
    normalise(text);
    comparison->texts[comparison->count++] = strdup(text);
}

static void keep_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                        const void *packet, uint32_t size, const uint8_t *bytes)
{
    (void)index, (void)size;
    struct comparison *comparison = (struct comparison *)context;
    char text[TEXT_SIZE] = "*";
    if (operation != OCSD_OP_DATA)
        return;
    if (!is_misprinted(comparison->protocol, packet, bytes))
        cr_assert_eq(ocsd_pkt_str(comparison->protocol, packet, text, sizeof text), OCSD_OK);
    if (!strstr(text, "RESERVED") && !strstr(text, "BAD_") && !strstr(text, "NOTSYNC"))
        keep(comparison, text);
}

static ocsd_datapath_resp_t keep_element(const void *context, ocsd_trc_index_t index, uint8_t id,
                                         const ocsd_generic_trace_elem *element)
{
    (void)index, (void)id;
    char text[TEXT_SIZE];
    cr_assert_eq(ocsd_gen_elem_str(element, text, sizeof text), OCSD_OK);
    keep((struct comparison *)context, text);
    return OCSD_RESP_CONT;
}

/* Returns how many different names the lines had. */
static size_t compare(struct comparison *comparison, char *output)
{
    char names[4096] = "";
    size_t matched = 0, name_count = 0;
    for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
        char *text = strstr(line, "ID:10; "), name[64];
        if (!text)
            continue;
        normalise(text += strlen("ID:10; "));
        cr_assert_lt(matched, comparison->count, "the library has no %s", text);
        if (strcmp(comparison->texts[matched], "*") != 0)
            cr_assert_str_eq(text, comparison->texts[matched], "line %zu is\n%s, and the library has\n%s",
                             matched, text, comparison->texts[matched]);
        free(comparison->texts[matched++]);
        snprintf(name, sizeof name, "<%.*s>", (int)strcspn(text, ":("), text);
        if (!strstr(names, name) && ++name_count)
            strncat(names, name, sizeof names - strlen(names) - 1);
    }
    cr_assert_eq(matched, comparison->count, "we lack %s", comparison->texts[matched]);
    free(comparison);
    return name_count;
}

static size_t compare_run(const struct workspace *workspace, struct comparison *comparison,
                          dcd_tree_handle_t tree, const struct unit *unit, const char *options)
{
    size_t size, length = 0;
    char *trace = read_whole_file(workspace_path(workspace, "trace").text, &size), settings[512];
    library_signal(tree, OCSD_OP_RESET);
    cr_assert(library_feed(tree, 0, (uint8_t *)trace, size));
    library_signal(tree, OCSD_OP_EOT);
    library_free_tree(tree);
    free(trace);

    const struct protocol_facts *facts = &protocol_facts[unit->protocol];
    for (unsigned i = 0; i < facts->register_count; i++)
        length += (size_t)snprintf(settings + length, sizeof settings - length, " --set %s=%u",
                                   register_names[facts->registers[i]], unit->registers[facts->registers[i]]);
    struct command_result result =
        workspace_run(workspace, "tracedump -r --set framed=0 --set profile=%s %s %s trace",
                      unit->is_m_profile ? "v8-M" : "A", settings, options);
    cr_assert_leq(result.status, 1, "%s", result.err);
    size_t name_count = compare(comparison, result.out);
    command_result_free(&result);
    workspace_remove(workspace);
    return name_count;
}

static size_t compare_packets(const struct unit *unit, ocsd_trace_protocol_t protocol,
                              const char *description)
{
    struct workspace workspace = workspace_create();
    workspace_build(&workspace, "trace", description);
    struct comparison *comparison = calloc(1, sizeof *comparison);
    comparison->protocol = protocol;
    return compare_run(&workspace, comparison, library_packet_tree(unit, keep_packet, comparison), unit,
                       "--dump-etm packet");
}

/* Every header in turn, with random payloads. The filler is made of whole packets that end any other. */
#define EVERY_HEADER(sync, filler)                                                                           \
    "file bare\nrepeat 6 as=round { repeat 256 as=header {\n" sync                                           \
    "\nu8 header; repeat 6 { u8 1+rand(255) }; fill 18 byte=" filler " } }\n"

#define ETM4_UNIT(...)                                                                                       \
    {                                                                                                        \
        .registers = { [TRCTRACEIDR] = 0x10, [TRCIDR2] = 0x10001088, [TRCIDR8] = 20, __VA_ARGS__ }           \
    }

Test(etm_wording, ete_packets)
{
    struct unit unit = ETM4_UNIT([TRCCONFIGR] = 0x8d1, [TRCIDR0] = 0x0801cea1, [TRCIDR1] = 0x4100fff0,
                                 [TRCDEVARCH] = OPENCSD_HAS_ITE ? 0x47735a13 : 0x47725a13);
    unit.protocol = PROTOCOL_ETE;
    size_t names = compare_packets(&unit, OCSD_PROTOCOL_ETMV4I,
                                   EVERY_HEADER("etm.async; etm.info threshold=round",
                                                "0x70") "etm.overflow; etm.discard; hex 06 01 00 06 31 00");
    /* All but the eight for conditional instructions, two for data, and three that ETE or whole trace lack.
     */
    cr_assert_eq(names, 49 + OPENCSD_HAS_ITE);
}

Test(etm_wording, m_profile_packets_with_conditions_and_data)
{
    struct unit unit =
        ETM4_UNIT([TRCCONFIGR] = 0x30707, [TRCIDR0] = 0x2800006f | 0x18, [TRCIDR1] = 0x4100f430);
    unit.protocol = PROTOCOL_ETM4;
    unit.is_m_profile = true;
    cr_assert_geq(compare_packets(&unit, OCSD_PROTOCOL_ETMV4I, EVERY_HEADER("etm.async; etm.info", "0x70")),
                  45);
}

static void compare_armv7(enum protocol protocol, uint32_t idr, uint32_t control, size_t least_names)
{
    struct unit unit = {
        .protocol = protocol,
        .registers = {[ETMCR] = control, [ETMTRACEIDR] = 0x10, [ETMCCER] = 0x34c01ac2, [ETMIDR] = idr}};
    /* An old library misreads long waypoints, which are refused, so it gets only short addresses. */
    const char *trace = protocol == PROTOCOL_PTM && ocsd_get_version() < LIBRARY_READS_LONG_WAYPOINTS
                            ? "file bare\nrepeat 6 { repeat 256 as=header {\nhex 00 00 00 00 00 80\n"
                              "u8 header; repeat 6 { u8 1+rand(0x71) }; fill 18 byte=0x66 } }\n"
                            : EVERY_HEADER("hex 00 00 00 00 00 80", "0x66");
    cr_assert_geq(
        compare_packets(&unit, protocol == PROTOCOL_PTM ? OCSD_PROTOCOL_PTM : OCSD_PROTOCOL_ETMV3, trace),
        least_names);
}

Test(etm_wording, etm3_packets)
{
    compare_armv7(PROTOCOL_ETM3, 0x410cf250, 0x5000c000, 12);
    compare_armv7(PROTOCOL_ETM3, 0x411cf250, 0x5000d000, 13);
}

Test(etm_wording, ptm_packets)
{
    compare_armv7(PROTOCOL_PTM, 0x411cf312, 0x5000c000, 11);
    compare_armv7(PROTOCOL_PTM, 0x411cf312, 0x5000d000, 11);
}

/* Low nibble first: a sync, the version, then data, channels, flags and triggers with and without marks and
 * times. */
#define STM_TRACE                                                                                            \
    "file bare\nfill 10 byte=0xff\n"                                                                         \
    "hex 0f 0f 30 41 31 02 ac 14 52 21 43 16 32 54 76 78 56 34 12 21 43 65 87 00\n"                          \
    "hex 4f 21 32 04 8f 21 df 15 09 0e 21 01 ef 00 0f 26 01 0f 08 00 10 00 00 02 01\n"

Test(etm_wording, stm_packets)
{
    struct unit unit = {.protocol = PROTOCOL_STM, .registers = {[STMTCSR] = 0x100005}};
    cr_assert_geq(compare_packets(&unit, OCSD_PROTOCOL_STM, STM_TRACE), 12);
}

static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t size, uint8_t *code)
{
    (void)space;
    if (address - CODE_ADDRESS >= 32 || size < 4)
        return 0;
    memcpy(code, (const char *)context + (address - CODE_ADDRESS), 4);
    return 4;
}

Test(etm_wording, elements)
{
    struct unit unit = ETM4_UNIT([TRCCONFIGR] = 0x68d1, [TRCIDR0] = 0x2801cea1, [TRCIDR1] = 0x4100fff0,
                                 [TRCDEVARCH] = 0x47715a13);
    unit.protocol = PROTOCOL_ETE;
    unit.registers[TRCIDR8] = 0;
    struct workspace workspace = workspace_create();
    /* nop; bl +4; b.eq +8; isb; ret; eret; nop; nop */
    struct workspace_path path = workspace_build(&workspace, "code",
                                                 "file bare\nu32 0xd503201f 0x94000001 0x54000040 0xd5033fdf "
                                                 "0xd65f03c0 0xd69f03e0 0xd503201f 0xd503201f");
    workspace_build(&workspace, "trace",
                    "file bare\netm.start 0x400000 cid=7 vmid=9 el=1; hex 88; etm.timestamp 0x1234 cycles=5\n"
                    "etm.atoms ENEE; etm.address 0x400014; etm.cycles 40; etm.event 5; hex 0a; etm.atoms E\n"
                    "etm.address 0x400018; hex 0b; etm.exception 0x40001c; etm.address 0x400000\n"
                    "hex a5 01 09; etm.address 0x500000; etm.atoms E");
    struct comparison *comparison = calloc(1, sizeof *comparison);
    char *code = read_whole_file(path.text, NULL);
    dcd_tree_handle_t tree = library_element_tree(&unit, keep_element, comparison);
    cr_assert(library_set_code_reader(tree, read_code, code));
    /* All but the unknown address of ETMv3, software trace and instrumentation. */
    cr_assert_eq(compare_run(&workspace, comparison, tree, &unit, "--dump-etm element --image code@0x400000"),
                 14);
    free(code);
}

Test(etm_library, refuses_versions_whose_structs_differ)
{
    cr_assert(library_versions_agree(OPENCSD(1, 3, 3), OPENCSD(1, 3, 1)));
    cr_assert(library_versions_agree(OPENCSD(1, 4, 0), OPENCSD(1, 8, 0)));
    cr_assert_not(library_versions_agree(OPENCSD(1, 3, 3), OPENCSD(1, 4, 0)));
    cr_assert_not(library_versions_agree(OPENCSD(1, 8, 0), OPENCSD(1, 3, 3)));
    cr_assert_not(library_versions_agree(OPENCSD(1, 8, 0), OPENCSD(2, 0, 0)));
}
#else
Test(etm_wording, all)
{
    test_needs("opencsd");
}
#endif
