"""Reading fixture files, and turning a record into a case."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pydantic import ConfigDict

from fuzzcall.families import catalog
from fuzzcall.families.format import Format
from fuzzcall.families.output import produce
from fuzzcall.store.files import parse_json, read_text, read_value, validated
from fuzzcall.store.records import Record, Sidecars, sidecar_of
from fuzzcall.values.base import Value
from fuzzcall.values.case import Case, Delivery, Raw, Request
from fuzzcall.values.errors import DiscardError, FuzzcallError, UnsupportedError

FAMILY_FILE = "family.json"
MOST_RECORD_CHARACTERS = 4 << 20
_MARKERS_AS_TEXT = "x-control-token-vs-text"
"""CanIToolCall's tag for a quoted marker that its token ids spell in ordinary tokens."""
_VENDORS_VOCABULARIES = ("own", "harmony", "mistral-v3")


class _Family(Value):
    model_config = ConfigDict(extra="ignore")

    markers: tuple[str, ...] = ()


def read_sidecars(path: Path) -> Sidecars:
    """The sidecars of a fixture file."""
    return read_value(Sidecars, sidecar_of(path)) if sidecar_of(path).is_file() else Sidecars()


def read_records(path: Path) -> Iterator[Record]:
    text = read_text(path)
    sidecars = read_sidecars(path).fixtures
    family = path.with_name(FAMILY_FILE)
    markers = read_value(_Family, family).markers if family.is_file() else ()
    # Not splitlines(): a JSON string may hold U+2028 as it is.
    for number, line in enumerate(text.split("\n"), 1):
        where = f"{path}:{number}"
        if len(line) > MOST_RECORD_CHARACTERS:
            raise FuzzcallError(
                f"{where}: longer than {MOST_RECORD_CHARACTERS} characters. Shorten the record."
            )
        if not line.strip():
            continue
        indented = line.strip() in ("[", "{")
        if indented or not isinstance(data := parse_json(line, path, number), dict):
            raise FuzzcallError(f"{where}: not a fixture record. Write one JSON object on each line.")
        context = {"where": where, "sidecar": sidecars.get(str(data.get("id"))), "markers": markers}
        yield validated(Record, data | context, where)


def find_record(path: Path, id: str | None) -> Record:
    """With no id, the file's only record. An id may leave out its family."""
    wanted = id and id.strip().lower()
    found = [r for r in read_records(path) if not wanted or wanted in (r.id.lower(), r.id.partition("/")[2])]
    if not found:
        raise FuzzcallError(f"{path}: no record{f' has the id {id}' if id else ''}. Check the file and --id.")
    if len(found) > 1:
        raise FuzzcallError(
            f"{path}: {len(found)} records match. Choose one with --id, such as {found[0].id}."
        )
    return found[0]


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
    return Case(request=_request(record), message=record.message, raw=raw)


def _request(record: Record) -> Request:
    settings = record.sidecar.case.request if record.sidecar else Request()
    return settings.but(tools=record.offered, thinking=record.thinking)


def _candidates(record: Record, format: Format) -> Iterator[Case]:
    request = _request(record)
    if record.sidecar:
        yield record.sidecar.case.but(request=request)
    if record.message and not record.truncated:
        as_text = _MARKERS_AS_TEXT in record.tags
        for spelling in (as_text, not as_text):
            yield Case(request=request, message=record.message, delivery=Delivery(markers_as_text=spelling))


def _rendered(record: Record, format: Format, ids: tuple[int, ...] | None) -> Case | None:
    """A case that renders to the record's output and has its expected answer."""
    for case in _candidates(record, format):
        try:
            output = produce(format, case)
        except (DiscardError, UnsupportedError):
            continue
        count = output.arrived(case.delivery)
        if (
            "".join(map(output.token_text, range(count))) == record.raw_output
            and output.is_cut(case.delivery) == record.truncated
            and record.message in (None, output.expected(case.delivery))
            and ids in (None, tuple(output.ids[:count]))
            and (record.finish and record.finish.token) in (None, output.stop_token)
        ):
            return case
    return None
