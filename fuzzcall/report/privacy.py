"""What an output may say of a private finding: all of it at the user's terminal, and elsewhere its id."""

import os
import sys
from collections.abc import Collection

from fuzzcall.replay.result import Result
from fuzzcall.values.finding import PRIVATE_TITLE, Finding, opaque

SHOW = "FUZZCALL_SHOW_PRIVATE"


def asked_to_show() -> bool:
    return os.environ.get(SHOW) == "1"


def at_own_terminal() -> bool:
    """Some CI services give a job a terminal, and publish what it shows."""
    return asked_to_show() or (sys.stdout.isatty() and sys.stderr.isatty() and not os.environ.get("CI"))


def title_of(finding: Finding) -> str:
    """For standard output and standard error."""
    return PRIVATE_TITLE if finding.private and not at_own_terminal() else finding.title


def keyed(result: Result, known: Collection[str]) -> Result:
    """The result under the key that a baseline has for it, or would be given."""
    hidden = opaque(result.baseline_key)
    is_hidden = hidden in known or (result.private and result.baseline_key not in known)
    return result.but(baseline_key=hidden) if is_hidden else result


def concealed(result: Result) -> Result:
    if not result.private:
        return result
    judgement = result.judgement.but(checks=(), strategies=(), output="", expected=None, observed=None)
    if result.setup:  # Otherwise the reason is about the format, which could not be opened.
        judgement = judgement.but(reason=judgement.reason and PRIVATE_TITLE)
    return result.but(id=opaque(result.id), ran=(), judgement=judgement)
