"""Files made from templates. Every value is escaped, so a file name can never become markup."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from thalweg.clock import iso_of


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def write_page(name: str, folder: Path, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader("thalweg.pipeline"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"iso": iso_of, "data_url": data_url}
    page = environment.get_template(f"{name}.jinja").stream(values)
    page.dump(str(folder / name), encoding="utf-8", errors="replace")
