"""What `run --base` costs beside a plain run, in CPU seconds of the whole command.

python -m scripts.mutants.costs
"""

import resource
import secrets
import subprocess
import sys
import tempfile

from scripts.mutants.bench import bench_for
from scripts.mutants.harmless import fix

_FILE = "vllm/tool_parsers/hermes_tool_parser.py"
_LINE = "function_call_tuples = self.tool_call_regex.findall(model_output)"
_RUN = ("--family", "qwen3-hermes/qwen2.5", "--cases", "300")


def cost(name: str, *flags: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fuzzcall", "run", "--jobs", "1", *flags]
        done = subprocess.run(command, cwd=folder, capture_output=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{name}: {seconds:.1f} CPU-seconds, exit code {done.returncode}", flush=True)
    return seconds


def main() -> None:
    # No earlier run has cached the replies to a new seed.
    seed = ("--seed", str(secrets.randbelow(10**9)))
    with bench_for("vllm") as bench:
        gate = ("--engine", bench.spec, "--base", bench.release, *seed)
        with bench.planted([fix(bench, _FILE, _LINE, "[:]")]):
            plain = cost("plain run", "--engine", bench.spec, *seed, *_RUN)
            first, second = (cost(name, *gate, *_RUN) for name in ("first gate", "second gate"))
        with bench.planted(
            [fix(bench, _FILE, _LINE, "\n                while '\\\\' in model_output: pass")]
        ):
            hanging = cost("gate on a hang", *gate, *_RUN)
        with bench.planted([fix(bench, _FILE, _LINE, "  # A comment.")]):
            cost("gate on a comment", *gate)
    print(f"first gate / plain run: {first / plain:.2f}")
    print(f"second gate / plain run: {second / plain:.2f}")
    print(f"gate on a hang / second gate: {hanging / second:.2f}")


if __name__ == "__main__":
    main()
