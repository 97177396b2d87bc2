"""Reading the test cases out of JUnit XML, which has no standard and is often not even well formed."""

import codecs
import re
from dataclasses import dataclass
from xml.parsers import expat

from scarsd.contracts.suite import Status
from scarsd.contracts.text import printable
from scarsd.workspace.runners.base import ReportError

_NOT_RUN = frozenset({"notrun", "disabled", "skipped"})
_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w-]+)""")
_ILLEGAL_BYTES = bytes(set(range(32)) - set(b"\t\n\r"))
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,8})|([0-9]{1,10}));")


@dataclass(slots=True)
class JUnitCase:
    name: str
    classname: str
    file: str
    suites: tuple[str, ...]
    status: Status
    summary: str = ""
    detail: str = ""

    @property
    def message(self) -> str:
        if not (self.summary or self.detail):
            return ""
        repeated = self.summary.partition("\n")[0] in self.detail
        return printable(self.detail if repeated else f"{self.summary}\n{self.detail}").strip()


def read_cases(raw: bytes) -> list[JUnitCase]:
    """Return every `testcase`, at any depth. The totals that a report claims are never read."""
    reader = _Reader()
    try:
        reader.parser.Parse(_legal_text(raw), True)
    except expat.ExpatError as error:
        raise ReportError(f"wrote a report that is not valid XML ({error})") from None
    if not reader.is_junit:
        raise ReportError("wrote a report that is not JUnit XML: it has no <testsuite>")
    return reader.cases


def _legal_text(raw: bytes) -> str:
    """Decode a report and drop the characters that XML forbids, which runners copy in from what tests print."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    elif (declared := _ENCODING.match(raw)) and declared[1].lower() in (b"iso-8859-1", b"latin-1", b"windows-1252"):
        raw = raw.decode("windows-1252", "replace").encode()
    text = raw.translate(None, _ILLEGAL_BYTES).decode("utf-8-sig", "replace")
    return _REFERENCE.sub(_legal_reference, text.replace("\ufffe", "").replace("\uffff", "")).lstrip()


def _legal_reference(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    legal = code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code <= 0x10FFFF
    return reference[0] if legal else ""


class _Reader:
    """Expat's events, with no tree built: captured output is never held, and large reports read quickly."""

    def __init__(self) -> None:
        self.cases: list[JUnitCase] = []
        self.is_junit = False
        self._suites: list[tuple[tuple[str, ...], str]] = [((), "")]
        self._case: JUnitCase | None = None
        self._text: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartDoctypeDeclHandler = self._refuse_doctype
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end

    def _refuse_doctype(self, *_: object) -> None:
        # Entities can only be declared there, so this rules out both expansion bombs and reading other files.
        raise ReportError("wrote a report with a DTD, which is refused")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        get = attributes.get
        if tag == "testcase":
            suites, file = self._suites[-1]
            status: Status = "skipped" if get("status") in _NOT_RUN else "passed"
            self._case = JUnitCase(get("name", ""), get("classname", ""), get("file", file), suites, status)
            self.cases.append(self._case)
        elif tag == "testsuite":
            self.is_junit = True
            suites, file = self._suites[-1]
            if len(suites) > 100:
                raise ReportError("wrote a report whose suites are nested over 100 deep")
            self._suites.append(((*suites, get("name", "")), get("file", file)))
        elif tag == "testsuites":
            self.is_junit = True
        elif self._case is not None and self._case.status != "failed" and tag in ("failure", "error", "skipped"):
            self._case.status = "skipped" if tag == "skipped" else "failed"
            self._case.summary = get("message", "")
            self.parser.CharacterDataHandler = self._text.append

    def _end(self, tag: str) -> None:
        if tag == "testcase":
            self._case = None
        elif tag == "testsuite":
            self._suites.pop()
        elif tag in ("failure", "error", "skipped"):
            if self._case is not None and self._text:
                self._case.detail = "".join(self._text)
            self._text.clear()
            self.parser.CharacterDataHandler = None
