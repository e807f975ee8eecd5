"""How long training takes, beside the paper's recipe. Writes docs/accuracy.md. Let nothing else run."""

import json
import subprocess
import sys
import time

import numpy as np
import routingkit_cch as routingkit

from benchmarks import paper_figures
from benchmarks.harness import PORTO, command, import_porto, run_parts
from benchmarks.pages import table, write
from prefdb.database import Database, cores, rows, value
from prefdb.learning import simulation
from prefdb.learning.settings import PAPER, Settings

PAGE = "accuracy.md"
PAPER_TRIPS, COMPARED_TRIPS, UNSEEN_TRIPS, CLUSTERS = 958_000, 200_000, 5000, 16


def porto(db):
    with db.connect() as conn:
        import_porto(db)
        latest = "SELECT id FROM trip WHERE status = 'matched' ORDER BY started_at DESC LIMIT 500"
        held = value(conn, f"SELECT array_agg(id) FROM ({latest}) latest")
        full = command(db, "train")
        conn.execute("DELETE FROM cluster_assignment WHERE trip_id = ANY(%s)", [held])  # as if they were new
        update = command(db, "train", "--update")
    found = [
        [f"`prefdb train`, {full.result['trips']:,} trips", f"{full.seconds:.0f} s"],
        ["`prefdb train --update`, 500 of them new", f"{update.seconds:.0f} s"],
    ]
    write(PAGE, "porto time", table(["Porto", "Time"], found))


def simulated(db, trips):
    command(db, "import", "osm", PORTO)
    with db.connect() as conn:
        mean = dict(conn.execute("SELECT name, mean FROM feature").fetchall())
    simulation.simulate(db, trips, paper_figures.table_10(mean))


def full_scale(db):
    simulated(db, PAPER_TRIPS)
    with db.connect() as conn:
        conn.execute("CHECKPOINT")
    done = command(db, "train", "--clusters", CLUSTERS)
    row = [f"{done.result['trips']:,}", done.result["clusters"], f"{done.seconds:.0f} s", f"{done.peak_gb:.1f} GB"]
    write(PAGE, "full scale", table(["Trips", "Clusters", "`prefdb train`", "Driver's peak memory"], [row]))


def recipe(conn, ids, features, scale):
    """Algorithm 2 as the paper ran it: RoutingKit for paths, and full-batch steps of Adam."""
    import tensorflow as tf

    for kind in ("intra", "inter"):  # on every core, unlike prefdb's own small steps
        getattr(tf.config.threading, f"set_{kind}_op_parallelism_threads")(cores())
    moves = np.array(
        conn.execute(
            f"SELECT from_state, to_state, enters_restricted::int, {', '.join(features)} FROM transition JOIN turn ON id = turn_id",
            binary=True,
        ).fetchall()
    )
    states, ends = np.unique(moves[:, :2], return_inverse=True)
    tail, head = ends.reshape(-1, 2).T.tolist()
    values = (moves[:, 3:] * scale).astype(np.float32)
    places = "SELECT ST_Y(ST_StartPoint(geom)), ST_X(ST_StartPoint(geom)) FROM (SELECT id, id AS arc_id FROM arc UNION ALL SELECT id, arc_id FROM state) s JOIN arc ON arc.id = arc_id WHERE s.id = ANY(%s) ORDER BY s.id"
    latitude, longitude = np.array(conn.execute(places, [states.astype(int).tolist()]).fetchall()).T.tolist()
    cch = routingkit.CCH(
        routingkit.compute_order_inertial(len(states), tail, head, latitude, longitude), tail, head, True
    )
    trips = np.array(
        conn.execute(
            f"SELECT arcs[1], arcs[cardinality(arcs)], {', '.join(features)} FROM trip_route JOIN trip_feature USING (trip_id) WHERE trip_id = ANY(%b::int8[])",
            [ids],
            binary=True,
        ).fetchall(),
        float,
    )
    pairs, driven = np.searchsorted(states, trips[:, :2]), tf.constant(trips[:, 2:] * scale, tf.float32)

    beta, adam = (tf.Variable(tf.ones((CLUSTERS, len(features)))), tf.keras.optimizers.Adam(PAPER.learning_rate))
    adam.build([beta])

    def loss(weights, found):
        ratio = tf.reduce_sum(driven * weights, -1)[:, None] / tf.reduce_sum(found * weights[..., None, :], -1)
        return tf.reduce_sum(tf.clip_by_value(ratio - 1, 0, 1), 1)

    @tf.function(jit_compile=True)
    def optimize(found, cluster):
        for _ in tf.range(PAPER.pathfinding_interval):
            with tf.GradientTape() as tape:
                total = tf.reduce_sum(loss(tf.gather(tf.abs(beta), cluster), found))
            adam.apply([tf.convert_to_tensor(tape.gradient(total, beta))], [beta])

    rounds = PAPER.iterations // PAPER.pathfinding_interval
    cluster, found = (
        np.random.default_rng(0).integers(CLUSTERS, size=len(pairs)),
        np.zeros((len(pairs), rounds, len(features)), np.float32),
    )
    for done in range(rounds):
        if done:
            cluster = np.argmin([loss(weights, found[:, :done]) for weights in tf.abs(beta)], axis=0)
        for number, weights in enumerate(np.abs(beta.numpy())):
            costs = values @ weights
            costs += 1000 * costs.mean() * moves[:, 2]  # private roads, as in prefdb
            query = routingkit.CCHQuery(routingkit.CCHMetric(cch, np.maximum(costs.round(), 1).astype(int).tolist()))
            for trip in np.flatnonzero(cluster == number).tolist():
                found[trip, done] = values[query.run(*pairs[trip].tolist()).arc_path].sum(axis=0)
        optimize(tf.constant(found[:, : done + 1]), tf.constant(cluster))
    return np.abs(beta.numpy()) * scale


def algorithm_2(url):
    """Algorithm 2 as `prefdb train` runs it, in a process of its own."""
    from prefdb.learning import training
    from prefdb.learning.fitting import Fitter

    with training.begin(Database.open(url), True) as run, run.draft(run.trips, Settings()) as (_, finder):
        fitter = Fitter(finder, Settings())
        print(json.dumps(fitter.estimate(fitter.all, CLUSTERS, fitter.usual).weights[1:].tolist()))


def beside_the_recipe(db):
    with db.connect() as conn:
        simulated(db, COMPARED_TRIPS + UNSEEN_TRIPS)
        unseen = value(conn, f"SELECT array_agg(id) FROM (SELECT id FROM trip ORDER BY id DESC LIMIT {UNSEEN_TRIPS}) t")
        conn.execute("UPDATE trip SET status = 'pending' WHERE id = ANY(%s)", [unseen])
        ids = value(conn, "SELECT array_agg(id) FROM trip WHERE status = 'matched'")
        means = rows(conn, "SELECT name, mean FROM feature ORDER BY position")
        features = [row["name"] for row in means]
        start = time.perf_counter()
        ours = subprocess.run(
            [sys.executable, "-c", f"from benchmarks.learning_speed import algorithm_2; algorithm_2({db.url!r})"],
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        )
        our_seconds = time.perf_counter() - start
        results = {"prefdb": (our_seconds, np.array(json.loads(ours.stdout)))}
        start = time.perf_counter()
        weights = recipe(conn, ids, features, np.array([128 / row["mean"] for row in means]))
        results["The paper's recipe"] = (time.perf_counter() - start, weights)

        conn.execute("UPDATE trip SET status = CASE status WHEN 'pending' THEN 'matched' ELSE 'pending' END")
        from prefdb.learning import training  # only now, as it limits TensorFlow to one thread
        from prefdb.learning.fitting import Fitter

        found = []
        with training.begin(db, True) as run, run.draft(run.trips, Settings()) as (_, finder):
            fitter = Fitter(finder, Settings())
            for name, (seconds, weights) in results.items():
                loss, distance = finder.compare_each(fitter.all, weights, fitter.plain.of_moves(finder), fitter.rng)
                best = (fitter.all, loss.argmin(axis=1))
                found.append(
                    [
                        name,
                        f"{seconds:.0f} s",
                        f"{seconds / our_seconds:.1f}",
                        f"{loss[best].mean():.5f}",
                        distance[best].mean(),
                    ]
                )
    write(PAGE, "recipe", table([f"{COMPARED_TRIPS:,} trips", "Time", "Ratio", "Loss", "Jaccard distance"], found))


if __name__ == "__main__":
    run_parts(__doc__, {"porto": porto, "full": full_scale, "recipe": beside_the_recipe})
