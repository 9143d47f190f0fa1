"""Flags that several commands share. `--help` imports this, so it imports nothing heavy."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

CRASHERS = Path("crashers")


class FailOn(StrEnum):
    robustness = "robustness"
    bug = "bug"
    policy = "policy"


class Mode(StrEnum):
    structured = "structured"
    atheris = "atheris"


class Api(StrEnum):
    chat = "chat"
    messages = "messages"
    responses = "responses"


Apis = Annotated[
    list[Api] | None, Option("--api", case_sensitive=False, help="Repeats.  [default: all that are served]")
]
Engines = Annotated[
    list[str] | None,
    Option("--engine", metavar="SPEC", help="vllm, vllm@0.30.0, vllm@./checkout, a URL, ... Repeats."),
]
Families = Annotated[
    list[str] | None,
    Option("--family", metavar="NAME", help="A family (deepseek) or a format (deepseek/v31). Repeats."),
]
Model = Annotated[
    str | None, Option("--model", metavar="REPO_OR_DIR", help="Use this model's template and tokenizer.")
]
ToolParser = Annotated[str | None, Option("--tool-parser", metavar="NAME", help="As the engine's own flag.")]
ReasoningParser = Annotated[
    str | None, Option("--reasoning-parser", metavar="NAME", help="As the engine's own flag.")
]
Plugin = Annotated[Path | None, Option("--tool-parser-plugin", metavar="FILE", help="As vLLM's own flag.")]
Tools = Annotated[
    str | None,
    Option("--tools", metavar="FILE", help="Your tool schemas: JSON, or FILE.py:Model for a pydantic model."),
]
Seed = Annotated[int | None, Option("--seed", metavar="N", help="Random when not given.")]
Out = Annotated[Path, Option("--out", metavar="DIR", help="The crashers folder.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Baseline = Annotated[
    Path | None, Option("--baseline", metavar="FILE", help="Fail only on findings that are not in this file.")
]
UpdateBaseline = Annotated[bool, Option("--update-baseline", help="Write the --baseline file.")]
Junit = Annotated[Path | None, Option("--junit", metavar="FILE", help="Also write JUnit XML.")]
Failing = Annotated[
    FailOn, Option("--fail-on", case_sensitive=False, help="The mildest class that gives exit code 1.")
]
