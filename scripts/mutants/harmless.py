"""Runs `run --base` on edits that break nothing: renames, swapped branches, and right fixes.

python -m scripts.mutants.harmless ENGINE --seed N
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from random import Random

from scripts.mutants.bench import RELEASES, Bench, Outcome, bench_for
from scripts.mutants.edits import Edit, renaming, reordering

_SECONDS = 10
_OF_EACH_KIND = 3
_QWEN = "sglang/srt/function_call/qwen3_coder_detector.py"
# Each mends a bug of the release: a file, some of its text, and what to add after that.
_FIXES = {
    "vllm": [
        ("vllm/tool_parsers/utils.py", 'if value.lower() == "null"', ' or value == "None"'),
        ("vllm/tool_parsers/hermes_tool_parser.py", 'r"<tool_call>(', r"(?:\"(?:[^\"\\]|\\.)*\"|[^\"])*?|"),
    ],
    "sglang": [
        (
            _QWEN,
            'if param_value.lower() == "null"',
            ' and param_config.get(param_name, {}).get("type") != "string"',
        ),
        (
            _QWEN,
            'if start_idx > 0 else ""',
            "\n            if self.tool_call_end_token in text:"
            "\n                normal_text += text.rpartition(self.tool_call_end_token)[2].partition('<')[0]",
        ),
    ],
}


def fix(bench: Bench, file: str, text: str, addition: str) -> Edit:
    source = bench.modules[file].source
    end = source.index(text.encode()) + len(text)
    return Edit(file, source.count(b"\n", 0, end) + 1, end - len(text), end, text, text + addition)


def outcomes(bench: Bench, rng: Random) -> Iterator[tuple[str, Edit, Outcome]]:
    def gate(edits: list[Edit], undoing: bool = False) -> Outcome:
        with bench.planted(edits):
            return bench.gate(_SECONDS, undoing=undoing)

    lines = sorted(bench.lines_run(rng, bench.formats(rng, 1)[0]))
    functions = [
        (module, node)
        for module in bench.modules.values()
        for _, node in module.functions()
        if any((module.file, line) in lines for line in range(node.lineno, node.end_lineno))
    ]
    for kind in (renaming, reordering):
        drawn = (kind(rng, *each) for each in rng.sample(functions, len(functions)))
        for edits in islice(filter(None, drawn), _OF_EACH_KIND):
            yield kind.__name__, edits[0], gate(edits)
    for entry in _FIXES[bench.engine]:
        yield "fix", (edit := fix(bench, *entry)), gate([edit])
    # To take a mistake out again is a right fix too.
    mistakes = (
        each
        for file, line in rng.sample(lines, len(lines))
        for each in bench.modules[file].mistakes(line)[:1]
    )
    for edit in islice((each for each in mistakes if gate([each]).finding), 2):
        yield "undoing", edit, gate([edit], undoing=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=RELEASES)
    parser.add_argument("--seed", type=int, required=True)
    flags, red = parser.parse_args(), []
    with bench_for(flags.engine) as bench:
        for kind, edit, outcome in outcomes(bench, Random(flags.seed)):
            red.append(bool(outcome.finding or outcome.error))
            told = (
                f"RED {outcome.finding.title}: {outcome.finding.sample.output!r}"
                if outcome.finding
                else outcome.error
            )
            print(f"{kind:11}{edit}  {told}", flush=True)
    print(f"{sum(red)} of {len(red)} harmless edits failed the gate")


if __name__ == "__main__":
    main()
