"""Outcomes as JUnit XML, which CI servers and autograders read."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from rlbench.report.text import printable


class Case(NamedTuple):
    name: str
    seconds: float
    report: str
    outcome: str = "system-out"  # or failure, error or skipped
    kind: str = ""
    message: str = ""


def junit(command: str, cases: Sequence[Case]) -> str:
    outcomes = [case.outcome for case in cases]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name=f"rlbench {command}",
        tests=str(len(cases)),
        failures=str(outcomes.count("failure")),
        errors=str(outcomes.count("error")),
        skipped=str(outcomes.count("skipped")),
        time=f"{sum(case.seconds for case in cases):.3f}",
    )
    for case in cases:
        name, seconds = printable(case.name), f"{case.seconds:.3f}"
        test = ElementTree.SubElement(
            suite, "testcase", classname=f"rlbench.{command}", name=name, time=seconds
        )
        about = {"type": case.kind, "message": printable(case.message)}
        outcome = ElementTree.SubElement(test, case.outcome, {k: v for k, v in about.items() if v})
        if case.outcome != "skipped":  # XML cannot hold control characters
            outcome.text = "\n".join(map(printable, case.report.split("\n")))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True).decode() + "\n"  # type: ignore[no-any-return]
