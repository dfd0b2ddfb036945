"""The arithmetic of .ci/rebuild. Steps are lines of a thread and a hex address, as the fixture builder reads."""
import collections
import math
import re
import sys

INSTRUCTION_SIZE = 4
LARGEST_IMAGE = 1 << 20
EXTERNAL_ADDRESS = 1  # llvm-profgen's, for a branch from another binary
DEVIATIONS = 5


def read_steps(path):
    with open(path) as lines:
        return [int(line.split()[1], 16) for line in lines]


def taken_branches(steps):
    return [(source, target) for source, target in zip(steps, steps[1:]) if target != source + INSTRUCTION_SIZE]


def steps(log, start):
    """Turns qemu's log into steps, leaving out the dynamic loader, which runs before the address `start`."""
    with open(log) as lines:
        addresses = [int(line.split('/')[1], 16) for line in lines if line.startswith('Trace')]
    print('\n'.join(f'100 {address:x}' for address in addresses[addresses.index(int(start, 0)):]))


def branches(path):
    print(len(taken_branches(read_steps(path))))


def truth(path, base, once=None):
    """Writes the true counts of the binary at `base` for llvm-profgen, with a range for each instruction.

    With `once` each counts 1, which shows the factor by which llvm-profgen multiplies an unrolled line.
    """
    def linked(address):
        return address - int(base, 0) if 0 <= address - int(base, 0) < LARGEST_IMAGE else EXTERNAL_ADDRESS

    run = read_steps(path)
    ranges = {(linked(at), linked(at)): count for at, count in collections.Counter(run).items()}
    edges = collections.Counter()
    for (source, target), count in collections.Counter(taken_branches(run)).items():
        edges[linked(source), linked(target)] += count
    for joint, section in ('-', ranges), ('->', edges):
        lines = [f'{a:x}{joint}{b:x}:{1 if once else n}' for (a, b), n in section.items() if b != EXTERNAL_ADDRESS]
        print(len(lines), *lines, sep='\n')


def fall_throughs(path, section):
    """Sums those of a BOLT profile that start in a section, given as its hex address and size."""
    address, size = (int(word, 16) for word in section.split())
    with open(path) as lines:
        ranges = [line.split()[1:] for line in lines if line.startswith('F')]
    print(sum(int(count) for first, _, count in ranges if 0 <= int(first, 16) - address < size))


def read_lines(path):
    """Reads LLVM's text profile as counts by (function, inlined calls..., line), with each function's entries."""
    counts, frames = {}, []
    with open(path) as lines:
        for line in lines:
            depth, words = len(line) - len(line.lstrip()), line.split()
            if not depth:
                function, _, entries = line.rsplit(':', 2)
                frames = [function]
                counts[function, 'entries'] = int(entries)
            elif words[1].isdigit():
                counts[(*frames[:depth], words[0])] = int(words[1])
            else:
                frames[depth:] = [words[0] + re.sub(r':\d+$', '', words[1])]
    return counts


def compare(path, true_path, once_path, share):
    """Fails unless each line's count is the true one, or for samples, `share` of it within sampling error."""
    found, true, factors, share = read_lines(path), read_lines(true_path), read_lines(once_path), float(share)
    worst = 0
    for line in found.keys() | true.keys():
        count, expected, factor = found.get(line, 0), true.get(line, 0) * share, factors.get(line, 1)
        # Samples are Poisson. The 2 widens the bound for counts too small to be near normal.
        deviation = factor * math.sqrt(expected / factor + 2) if expected and share != 1 else 0
        if abs(count - expected) > DEVIATIONS * deviation:
            sys.exit(f'{path}: {" ".join(line)} has {count}, and the run gives {expected:.0f}')
        worst = max(worst, abs(count - expected) / deviation) if deviation else worst
    ran = sum(map(bool, true.values()))
    if not ran:
        sys.exit(f'{true_path} is empty')
    print(f'{ran} counts', 'exact' if share == 1 else f'within {worst:.1f} standard deviations')


if __name__ == '__main__':
    commands = {command.__name__: command for command in (steps, branches, truth, fall_throughs, compare)}
    commands[sys.argv[1]](*sys.argv[2:])
