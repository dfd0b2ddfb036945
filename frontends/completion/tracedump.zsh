#compdef tracedump

_arguments -s \
    '--records[every perf record]' \
    '--dump=[levels of any format]:levels:_values -s , level raw packet record element event branch insn range sample call backtrace' \
    '--dump-spe=[levels of Arm SPE]:levels:_values -s , level raw packet record branch range sample' \
    '--dump-etm=[levels of CoreSight]:levels:_values -s , level raw packet element branch insn range sample call backtrace' \
    '--dump-pt=[levels of Intel PT]:levels:_values -s , level raw packet event branch insn range sample call backtrace' \
    '--dump-bts=[levels of Intel BTS]:levels:_values -s , level raw packet branch' \
    {-D,--dump-raw-trace}'[records and packets]' \
    '--check[a verdict on each stream]' \
    '--top=-[the hottest places]::keys:_sequence compadd - call symbol pc line dso data sharing page data_symbol data_source_name op events tid pid comm cpu' \
    '*--baseline=[an earlier recording for --top to compare with]:file:_files' \
    '*--where=[only items that meet FIELD OP VALUE]:condition:' \
    '--annotate=[the code and source of a function, with counts]:function:' \
    '*--source-dir=[search here for source files]:directory:_directories' \
    '--order=[the order of a dump]:order:(file time)' \
    '--backtrace[the stack of each thread at its end, and at faults]' \
    '--depth=[levels of calls, or frames of a backtrace]:count:' \
    '--under=[only the calls under a function]:function:' \
    '--sort=[the column that orders --top]:column:' \
    '--limit=[rows of --top]:count:' \
    '--profile=[a profile, coverage or a flame graph]:kind:(autofdo bolt profgen lcov folded flame)' \
    '--timeline[the calls as Trace Event JSON]' \
    '--weight=[what a flame graph or a timeline measures]:weight:(instructions time)' \
    '--min-call=[leave shorter calls out of the timeline]:time or instructions:' \
    '--binary=[the binary to profile]:name:_files' \
    '--event=[the SPE event to profile]:event:(retired l1d-miss llc-miss tlb-miss branch-miss all)' \
    '--extract=[write the streams for other tools]:directory:_directories' \
    '--format=[the output format]:format:(text jsonl csv)' \
    {-o+,--output=}'[write to a file]:file:_files' \
    {-i+,--input=}'[read this file]:file:_files' \
    '--fields=[show only these fields]:fields:' \
    '--list-fields[describe every field]' \
    '--verbose[the overview and header in full]' \
    '--lines[look up source lines]' \
    '--blame=[which line inlined code gets]:line:(innermost outermost)' \
    {-r,--raw-buffer}'[the file is bare trace]' \
    '*--set=[supply or override a setting]:KEY=VALUE:' \
    '*--symdir=[search here for binaries]:directory or archive:_files' \
    '--symfs=[the root of the traced file system]:directory:_directories' \
    '--buildid-dir=[the build-id cache]:directory or archive:_files' \
    '--vmlinux=[the kernel]:file:_files' \
    '--kallsyms=[the symbols of the kernel]:file:_files' \
    '*--image=[code for a bare trace]:FILE@ADDRESS:_files' \
    '--cpu=[only these CPUs]:list:' \
    '--pid=[only these processes]:list:' \
    '--tid=[only these threads]:list:' \
    '--id=[only these trace IDs]:list:' \
    '--time=[only this span of time]:A,B:' \
    '--offset=[only these bytes of each stream]:A-B:' \
    '--tail=[only the last items of each stream]:count:' \
    '--no-pad[hide padding]' \
    '--no-timing[hide timing packets]' \
    {-j+,--jobs=}'[threads]:count:' \
    '--piece-size=[trace that a thread decodes at a time]:bytes:' \
    '--no-fast=[turn fast paths off]:fast path:_sequence compadd - packets paths' \
    '--color=[when to colour]:when:(auto always never)' \
    '(- *)'{-V,--version}'[the version and the backends]' \
    '(- *)'{-h,--help}'[a summary]' \
    '*:recording:_files'
