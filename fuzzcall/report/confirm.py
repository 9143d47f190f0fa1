"""What a real server made of a finding, for a terminal."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from fuzzcall.report.describe import describe_message, describe_reply
from fuzzcall.report.text import one_line, visible
from fuzzcall.values.finding import Confirmation, Finding
from fuzzcall.values.reply import Reply


def describe_confirmation(
    finding: Finding, confirmation: Confirmation, reply: Reply, script: Path
) -> Iterator[str]:
    yield one_line(f"{finding.id}: {finding.title}")
    yield one_line(f"Found on {finding.engine} {finding.sample.setup.version}.")
    yield one_line(f"On {confirmation.server}: {confirmation.status}.")
    if confirmation.status == "parser-only":
        yield "  The server's grammar makes the model write something else."
    else:
        yield from (visible(f"  expected  {line}") for line in describe_message(finding.sample.expected))
        yield from (visible(f"  served    {line}") for line in describe_reply(reply))
    if confirmation.serve_command:
        yield f"\nStart the server:\n  {visible(confirmation.serve_command)}"
    yield f"Send the request with curl:\n  {visible(shlex.join(['sh', str(script)]))}"
