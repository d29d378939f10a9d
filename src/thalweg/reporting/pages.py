"""Files made from templates. Every value is escaped, so a file name can never become markup."""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from thalweg.clock import iso_of
from thalweg.file_names import ESCAPE
from thalweg.files import replacing
from thalweg.own_files import PAGE_SEAL, ForeignFileError, is_foreign

# As versions up to 0.3 began it.
_UNSEALED_SURVEY = re.compile(
    rb'<!doctype html>\n<html lang="en">\n<head>\n(<meta .*\n){3}<title>Thalweg survey report<'
)


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def rounded(number: float) -> str:
    """To two figures, written out."""
    return f"{float(f'{number:.2g}'):,.10f}".rstrip("0").rstrip(".")


def template(name: str, package: str = "thalweg.reporting") -> Template:
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"iso": iso_of, "data_url": data_url, "rounded": rounded}
    return environment.get_template(f"{name}.jinja")


def write_page(name: str, path: Path, package: str = "thalweg.reporting", **values: object) -> None:
    with replacing(path) as partial:
        template(name, package).stream(values).dump(str(partial), "utf-8", errors=ESCAPE)


@contextmanager
def replacing_survey_page(path: Path) -> Iterator[Path]:
    """As `replacing`, but only ever over an earlier survey page."""
    if is_foreign(
        path, lambda page: PAGE_SEAL.is_intact(page) or bool(_UNSEALED_SURVEY.match(page))
    ):
        raise ForeignFileError(path)
    with replacing(path) as partial:
        yield partial
        partial.write_bytes(PAGE_SEAL.applied_to(partial.read_bytes()))
