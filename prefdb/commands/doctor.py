"""`prefdb doctor`."""

import click

from prefdb.commands.common import Result, command, database_url, open_database
from prefdb.doctor import Check, examine
from prefdb.errors import PrefdbError


def _show(result: Result) -> None:
    for check in result["checks"]:
        click.echo(f"{'ok' if check['ok'] else 'FAIL':6}{check['name']}: {check['found']}")
        if not check["ok"]:
            click.echo(f"      {check['fix']}")


@command("doctor", show=_show)
def doctor() -> Result:
    """Check an installation, and say how to mend it."""
    try:
        checks = list(examine(database_url() or open_database().url))
    except PrefdbError as error:
        checks = [Check("access", False, str(error), "Then run `prefdb doctor` again.")]
    return {
        "ok": all(check.ok for check in checks),
        "checks": [check._asdict() | ({"fix": None} if check.ok else {}) for check in checks],
    }
