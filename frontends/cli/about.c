/* --help and --version. */
#include "cli/actions.h"

static const char help[] = "tracedump perf.data                     what the file holds\n"
                           "tracedump --check perf.data             why its trace is empty or broken\n"
                           "tracedump --dump raw,packet perf.data   the trace, from its bytes up\n"
                           "tracedump --backtrace --symdir build    the stacks at a crash\n"
                           "\n"
                           "Usage: tracedump [dump] [OPTION]... [FILE]...   (perf.data, a directory, or -)\n"
                           "Dump:   --dump LEVEL,...   or --dump-spe, --dump-etm, --dump-pt, --dump-bts\n"
                           "        raw,packet,record,element,event,branch,insn,range,sample,call,backtrace\n"
                           "        --records (perf's own)   -D, --dump-raw-trace (records and packets)\n"
                           "        --order time|file   --depth N   --under FUNCTION   --extract DIR\n"
                           "Report: --top[=line|pc|call|sharing|FIELD,...]   --sort COLUMN   --limit N\n"
                           "        --baseline FILE   --annotate SYMBOL   --source-dir DIR\n"
                           "        --profile profgen|bolt|autofdo|lcov   --binary NAME   --event NAME\n"
                           "        --profile flame|folded   --timeline   --weight time   --min-call 1us\n"
                           "Input:  -i, --input FILE   -r, --raw-buffer (bare trace)   --set KEY=VALUE\n"
                           "Code:   --symdir DIR|TAR|APK   --symfs DIR   --buildid-dir DIR|TAR   --lines\n"
                           "        --vmlinux FILE  --kallsyms FILE  --image FILE[@ADDR]  --blame outermost\n"
                           "Slices: --cpu LIST   --pid LIST   --tid LIST   --id LIST   --time A,B\n"
                           "        --offset A-B   --tail N   --no-pad   --no-timing   --where 'FIELD>=N'\n"
                           "Output: --format text|jsonl|csv   -o, --output FILE   --fields A,B\n"
                           "        --list-fields   --color auto|always|never   --verbose\n"
                           "Decode: -j, --jobs N   to cross-check: --no-fast packets,paths   --piece-size N\n"
                           "Exit:   0 all decoded, 1 only part (stderr says why), 2 wrong call or no input\n"
                           "More:   man tracedump   -V, --version   -h, --help\n";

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
