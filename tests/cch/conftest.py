import pytest
from hypothesis import strategies as st


@st.composite
def graphs(draw, costs):
    """Edges (source, target, cost, reverse cost) on few nodes, so loops, parallels and islands are common."""
    count = draw(st.integers(1, 14))
    node = st.integers(0, count - 1)
    return count, draw(st.lists(st.tuples(node, node, costs, costs), max_size=3 * count))


@pytest.fixture(scope="package")
def edges_conn(new_database):
    with new_database() as db, db.connect() as conn:
        conn.execute("CREATE TABLE edge (id bigint, source bigint, target bigint, cost float8, reverse_cost float8)")
        yield conn


def fill(conn, edges):
    conn.execute("DELETE FROM edge")
    with conn.cursor().copy("COPY edge FROM STDIN") as copy:
        for edge in edges:
            copy.write_row(edge)
