"""The page on which a person confirms, rejects or relabels events."""

from contextlib import closing
from pathlib import Path
from typing import Any

from thalweg.file_names import printable
from thalweg.reporting.local_server import Reply, as_json
from thalweg.reporting.pages import template
from thalweg.spills.log import SpillLog
from thalweg.spills.reading import reading
from thalweg.spills.records import VERDICTS


class Review:
    def __init__(self, logs: list[Path]) -> None:
        self._logs = logs
        self._events()  # so that a wrong file is refused before the page is served

    def page(self, token: str) -> str:
        return template("review.html").render(token=token, events=self._events())

    def get(self, path: list[str]) -> Reply:
        log, spill_id = map(int, path)
        with reading(self._logs[log]) as reader:
            return "image/jpeg", reader.evidence(spill_id).jpeg

    def post(self, path: list[str], body: Any) -> Reply:
        log, spill_id = map(int, path)
        if (verdict := body["verdict"]) not in (*VERDICTS, None):
            raise ValueError(verdict)
        with closing(SpillLog(self._logs[log])) as writer:
            writer.judge(spill_id, verdict)
        return as_json(verdict)

    def _events(self) -> list[dict[str, object]]:
        events = []
        for index, path in enumerate(self._logs):
            with reading(path) as reader:
                events += [
                    {"url": f"/{index}/{spill.id}", "log": printable(path), "id": spill.id}
                    | {"verdict": spill.verdict, **vars(spill.attributes)}
                    for spill in reader.spills()
                ]
        return events
