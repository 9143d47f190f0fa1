"""What a reply to output that the length limit cut must hold, and must not."""

from collections.abc import Iterator
from os.path import commonprefix

from fuzzcall.checks.compare import (
    calls_symptom,
    keeps_words,
    recovers,
    same_call,
    shown_text,
    squeezed,
    unmatched,
)
from fuzzcall.checks.evidence import Evidence
from fuzzcall.values.case import Call, Message
from fuzzcall.values.reply import Reply, ReplyCall

_LAST_KEY = "zzzz"
"""It comes last where a template sorts the keys, too."""


def _matched(evidence: Evidence, reply: Reply) -> tuple[list[Call], list[ReplyCall]]:
    finished = evidence.expected.calls if evidence.expected else ()
    return unmatched(finished, reply.calls, recovers if evidence.deviates else same_call)


def _settled(evidence: Evidence, prose: str) -> str:
    """A detokenizer may hold back the word that the cut falls in."""
    return "".join(prose.rsplit(maxsplit=1)[:-1]) if evidence.text.rstrip().endswith(prose.strip()) else prose


def finished_part(evidence: Evidence, reply: Reply) -> Iterator[str]:
    """The calls that the model had finished, and the text that it had written."""
    if (expected := evidence.expected) is None:
        return
    if _matched(evidence, reply)[0]:
        yield calls_symptom(expected.calls, reply.calls[: len(expected.calls)]) or "lost_call"
    only_reasoning = "" if expected.content else expected.reasoning.strip()
    if only_reasoning and not reply.reasoning and only_reasoning in reply.content:
        yield "moved_text"
    parts = (_settled(evidence, prose) for prose in (expected.reasoning, expected.content))
    if not all(keeps_words(prose, shown_text(reply)) for prose in parts):
        yield "lost_text"


def _arguments_had_ended(evidence: Evidence, read: ReplyCall) -> bool:
    """For raw output: whether it holds this call up to where no further argument could have followed."""
    call = Call(name=read.name, arguments=read.arguments or {})
    texts = [
        evidence.render_call(each) for each in (call, call.but(arguments=call.arguments | {_LAST_KEY: 1}))
    ]
    if texts[0] is None or texts[1] is None:
        return True  # Without a template, nothing says otherwise.
    closed, continued = squeezed(texts[0]), squeezed(texts[1])
    return closed[: len(commonprefix([closed, continued])) + 1] in squeezed(evidence.text)


def unfinished_part(evidence: Evidence, reply: Reply) -> Iterator[str]:
    """Whatever the reply holds beyond the finished calls."""
    missing, surplus = _matched(evidence, reply)
    if not (surplus := surplus[len(missing) :]):
        return
    finished = len(evidence.expected.calls) if evidence.expected else 0
    usable = [call for call in surplus if call.arguments is not None]
    if evidence.output.well_formed:
        unfinished = (evidence.output.message or Message()).calls[finished:]
        wrong = unmatched(unfinished, usable, same_call)[1]
        too_many = len(surplus) > len(unfinished)
    else:
        wrong = [call for call in usable if not _arguments_had_ended(evidence, call)]
        too_many = len(surplus) - len(usable) > 1
    wrong = [call for call in wrong if call.status != "incomplete"]
    yield "extra_call" if too_many else "closed_cut_call" if wrong else "unfinished_call"


def is_after_the_calls(evidence: Evidence) -> bool:
    """An engine may end the turn at the marker that closes the calls, and never reach the limit."""
    output, closers = evidence.output, evidence.output.syntax.call_closers
    if not (output.well_formed and output.layout and output.layout.message.calls):
        return False
    *_, last = (gap for gap in output.layout.gaps() if gap.before and gap.before.call is not None)
    markup = output.text[last.start : last.end]
    closed = [last.start + markup.rindex(closer) + len(closer) for closer in closers if closer in markup]
    return bool(closed) and max(closed) <= len(evidence.text)
