"""Files made from templates. Every value is escaped, so a file name can never become markup."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from thalweg.clock import iso_of
from thalweg.files import replacing


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_page(name: str, path: Path, package: str = "thalweg.pipeline", **values: object) -> None:
    environment = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"iso": iso_of, "data_url": data_url}
    page = environment.get_template(f"{name}.jinja").stream(values)
    with replacing(path) as partial:
        page.dump(str(partial), encoding="utf-8", errors="replace")
