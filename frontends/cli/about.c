/* --help and --version. */
#include "cli/actions.h"

static const char help[] =
    "tracedump perf.data                          what the file holds\n"
    "tracedump --check perf.data                  why its trace is empty or broken\n"
    "tracedump --dump raw,packet perf.data        the trace, from its bytes up\n"
    "tracedump --backtrace --symdir build         the stacks at a crash\n"
    "tracedump -r --dump-spe record --format csv spe.data\n"
    "\n"
    "Usage: tracedump [dump] [OPTION]... [FILE]   (perf.data, a directory, or -)\n"
    "  --dump LEVELS  raw,packet,record,element,event,branch,insn,range,sample,call\n"
    "  --dump-spe, --dump-etm, --dump-pt LEVELS   --records   -D  records and packets\n"
    "  --order time   --depth N   --under FUNCTION   --backtrace\n"
    "  --check            a verdict on each stream   --extract DIR  for other tools\n"
    "  --top[=line|pc|call|FIELD,...] [--sort COL] [--limit N] [--baseline F] FILE...\n"
    "  --top=sharing  contended cache lines   --annotate SYMBOL [--source-dir DIR]\n"
    "  --profile profgen|bolt|autofdo|lcov [--binary NAME|-o DIR/] [--event E]\n"
    "  --profile flame|folded [--weight time]   --timeline [--min-call 1us]\n"
    "Input:  -i FILE   -r, --raw-buffer (bare trace)   --set KEY=VALUE\n"
    "Code:   --symdir DIR|TAR|APK   --symfs DIR   --buildid-dir DIR|TAR   --lines\n"
    "        --vmlinux FILE  --kallsyms FILE  --image FILE[@ADDR]  --blame outermost\n"
    "Slices: --cpu LIST   --pid LIST   --tid LIST   --id LIST   --time A,B\n"
    "        --offset A-B   --tail N   --no-pad   --no-timing   --where 'FIELD>=N'\n"
    "Output: --format text|jsonl|csv   -o FILE   --fields A,B   --list-fields\n"
    "        --color auto|always|never   -j THREADS   --verbose   --version   --help\n"
    "Exit:   0 all decoded, 1 only part (stderr says why), 2 wrong call or no input\n"
    "More:   man tracedump   To cross-check: --no-fast packets,paths  --piece-size N\n";

void print_help(struct console *console)
{
    console_print(console, "%s", help);
}

void print_version(struct console *console)
{
    console_print(console, "tracedump %s\n", td_version());
    struct td_format format;
    for (size_t i = 0; td_format_get(i, &format); i++) {
        console_print(console, "%-7s %s: ", format.name, format.title);
        if (!format.library)
            console_print(console, "%s\n",
                          format.levels & TD_LEVEL_PACKET ? "native" : "header and raw only");
        else if (*format.library_version)
            console_print(console, "%s %s\n", format.library, format.library_version);
        else
            console_print(console, "header and raw only; built without %s\n", format.library);
    }
    const char *disassembler = td_disassembler_version();
    console_print(console, "disassembly: %s\n", disassembler ? disassembler : "none; built without Capstone");
}
