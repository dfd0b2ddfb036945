# Writes "TID ADDRESS [DATA-ADDRESS]" for each step of an A64 run. The first file is objdump's listing, and the others
# are qemu's logs, which have the registers as they stood before each step.
function hex(digits,    value, i) {
    for (i = 1; i <= length(digits); i++)
        value = 16 * value + index("0123456789abcdef", substr(digits, i, 1)) - 1
    return value
}

function register(name) {
    return hex(registers[name == "sp" ? "SP" : sprintf("X%02d", substr(name, 2))])
}

# The operand is "base", "base, #offset", "base, index" or "base, index, lsl #shift".
function data_address(operand,    parts) {
    if (operand !~ /^(x[0-9]+|sp)(, #-?[0-9]+|, x[0-9]+(, lsl #[0-9])?)?$/) {
        print "unknown operand " operand >"/dev/stderr"
        exit 1
    }
    split(operand, parts, /[, #]+/)
    return register(parts[1]) + (parts[2] ~ /^x/ ? register(parts[2]) * 2 ^ parts[4] : parts[2])
}

# An awk may cut %x down to 31 bits.
function spell(value) {
    return value < 2 ^ 24 ? sprintf("%x", value) : sprintf("%x%06x", int(value / 2 ^ 24), value % 2 ^ 24)
}

NR == FNR && match($0, /\[.*\]/) { operands[hex(substr($1, 1, length($1) - 1))] = substr($0, RSTART + 1, RLENGTH - 2) }
NR == FNR { next }
/^Trace/ { thread = $2 + 0 }
/^Stopped/ { count-- }
/=/ { for (i = 1; i <= NF; i++) if (split($i, pair, "=") == 2) registers[pair[1]] = pair[2] }
/^PSTATE/ {
    pc = hex(registers["PC"])
    steps[++count] = first_tid + thread " " spell(pc) (pc in operands ? " " spell(data_address(operands[pc])) : "")
}
END { for (i = 1; i <= count; i++) print steps[i] }
