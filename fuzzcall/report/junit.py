"""Results as JUnit XML, for a CI service to show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from fuzzcall.report.text import one_line, visible
from fuzzcall.store.files import write_text

_ELEMENTS = {"fail": "failure", "error": "error", "skip": "skipped"}


@dataclass(frozen=True)
class JunitCase:
    suite: str
    name: str
    status: Literal["pass", "fail", "error", "skip"]
    message: str = ""
    detail: str = ""


def error_cases(errors: Iterable[str]) -> list[JunitCase]:
    return [
        JunitCase("fuzzcall", f"error {number}", "error", error) for number, error in enumerate(errors, 1)
    ]


def write_junit(path: Path, cases: Iterable[JunitCase]) -> None:
    suites: dict[str, list[JunitCase]] = {}
    for case in cases:
        suites.setdefault(case.suite, []).append(case)
    everything = [case for members in suites.values() for case in members]
    root = ElementTree.Element("testsuites", _counts(everything), name="fuzzcall")
    for name, members in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", _counts(members), name=one_line(name))
        suite.extend([_element(case) for case in members])
    ElementTree.indent(root)
    write_text(path, ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n")


def _element(case: JunitCase) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname=one_line(case.suite), name=one_line(case.name))
    if case.status != "pass":
        outcome = ElementTree.SubElement(element, _ELEMENTS[case.status], message=one_line(case.message))
        outcome.text = visible(case.detail)
    return element


def _counts(cases: Sequence[JunitCase]) -> dict[str, str]:
    count = Counter(case.status for case in cases)
    totals = {
        "tests": len(cases),
        "failures": count["fail"],
        "errors": count["error"],
        "skipped": count["skip"],
    }
    return {name: str(total) for name, total in totals.items()}
