"""The manual's examples. The ```sql blocks of a page run in order on the demo's data, and are rolled back.

A block that cannot run there, as it needs the reader's own tables or another server, is marked ```pgsql.
"""

import re
from pathlib import Path

import click
import pytest

from prefdb.cli import cli
from tests.routing.conftest import warnings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^ *```sql\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_sql_examples_run(fleet, page):
    fleet.execute("SET LOCAL search_path = public, prefdb")  # as in `prefdb psql`
    for block in BLOCK.findall(page.read_text()):
        with warnings(fleet) as heard:
            fleet.execute(block)
        assert not [message for message in heard if "no route" in message], block


def commands(group, path="prefdb"):
    for name, command in group.commands.items():
        yield from (commands(command, f"{path} {name}") if isinstance(command, click.Group) else [f"{path} {name}"])


def test_every_command_is_in_the_reference():
    page = (ROOT / "docs" / "cli.md").read_text()
    assert [command for command in commands(cli) if f"`{command}" not in page] == []
