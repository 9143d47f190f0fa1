"""The format and the case that a fixture record stands for."""

from collections.abc import Iterator
from contextlib import suppress

from fuzzcall.families import catalog
from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.store.records import Record
from fuzzcall.values.case import Case, Delivery, Raw, RawCase, RenderedCase, Request
from fuzzcall.values.errors import DiscardError, UnsupportedError

_MARKERS_AS_TEXT = "x-control-token-vs-text"
"""CanIToolCall's tag for a quoted marker that its token ids spell in ordinary tokens."""
_VENDORS_VOCABULARIES = ("own", "harmony", "mistral-v3")


def format_of(record: Record) -> Format:
    """Raises UnsupportedError for a model that has no profile."""
    profiles = [each for model in record.models for each in catalog.for_model(model, record.family)]
    if record.sidecar:
        profiles = [each for each in catalog.profiles() if each.slug == record.sidecar.aim.format] or profiles
    if not profiles:
        raise UnsupportedError(f"No profile knows {record.models[0]}: pass --family or --model.")
    first = profiles[0]
    variants = sorted((each for each in profiles if each.model == first.model), key=lambda p: not p.official)
    formats = [catalog.load(slug) for slug in dict.fromkeys(each.slug for each in variants)]
    if len(formats) == 1:
        return formats[0]
    return next((format for format in formats if _rendered(record, format, None)), formats[0])


def stored_ids(record: Record, format: Format) -> tuple[int, ...] | None:
    """The record's token ids, if this format has the tokenizer that made them and they spell its output."""
    profile, pin, ids = format.profile, record.tokenizer, record.output_token_ids
    same = pin and (pin.repo, pin.revision) == (profile.model, profile.revision)
    if ids is None or not same or profile.vocabulary not in _VENDORS_VOCABULARIES:
        return None
    with suppress(IndexError, OverflowError):
        if format.decode(ids) == record.raw_output:
            return ids
    return None


def imported_case(record: Record, format: Format) -> Case:
    """The case that the record was made from, if that can be had; otherwise one with raw output."""
    stop_token = record.finish.token if record.finish else None
    if stop_token and stop_token not in format.added_tokens:
        raise UnsupportedError(f"{format.slug} has no stop token {stop_token}.")
    ids = stored_ids(record, format)
    if case := _rendered(record, format, ids):
        return case
    raw = Raw(text=record.raw_output, token_ids=ids, stop_token=stop_token, truncated=record.truncated)
    return RawCase(request=_request(record), message=record.message, raw=raw)


def _request(record: Record) -> Request:
    settings = record.sidecar.case.request if record.sidecar else Request()
    return settings.but(tools=record.offered, thinking=record.thinking)


def _candidates(record: Record) -> Iterator[Case]:
    request = _request(record)
    if record.sidecar:
        yield record.sidecar.case.but(request=request)
    if record.message and not record.truncated:
        as_text = _MARKERS_AS_TEXT in record.tags
        for spelling in (as_text, not as_text):
            yield RenderedCase(
                request=request, message=record.message, delivery=Delivery(markers_as_text=spelling)
            )


def _rendered(record: Record, format: Format, ids: tuple[int, ...] | None) -> Case | None:
    """A case that renders to the record's output and has its expected answer."""
    for case in _candidates(record):
        try:
            output = produce(format, case)
        except (DiscardError, UnsupportedError):
            continue
        count = output.arrived(case.delivery)
        if (
            "".join(map(output.token_text, range(count))) == record.raw_output
            and output.is_cut(case.delivery) == record.truncated
            and record.message in (None, case.message, output.expected(case.delivery))
            and ids in (None, tuple(output.ids[:count]))
            and (record.finish and record.finish.token) in (None, output.stop_token)
        ):
            return case
    return None
