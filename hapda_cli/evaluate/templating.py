"""The Jinja environments behind the pages and the Markdown summary."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from hapda_cli.evaluate import wording
from hapda_cli.evaluate.escape import markdown_text, printable_lines


@cache
def _environment(html: bool) -> Environment:
    escape = printable_lines if html else markdown_text
    environment = Environment(
        loader=PackageLoader("hapda_cli.evaluate"),
        autoescape=html,
        # Escaping every value here means that no template can forget to.
        finalize=lambda value: escape(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["wording"] = wording
    return environment


def render(template: str, **values: object) -> str:
    return _environment(template.endswith(".html")).get_template(template).render(values)
