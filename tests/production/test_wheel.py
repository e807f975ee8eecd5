import zipfile

from hatchling.builders.wheel import WheelBuilder

from tests.production.conftest import CHECKOUT


def test_the_wheel_holds_the_migrations_sql_and_server_code(tmp_path):
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(tmp_path), versions=["standard"])
    needed = {
        f"prefdb/bundled/{file.relative_to(CHECKOUT)}"
        for pattern in ("migrations/**/*.py", "sql/*.sql", "plpy/**/*.py")
        for file in CHECKOUT.glob(pattern)
    }
    assert "prefdb/bundled/sql/99_privileges.sql" in needed <= set(zipfile.ZipFile(wheel).namelist())
