"""A model with every kind of row, made up rather than trained."""

from prefdb.database import value

STATEMENTS = """
INSERT INTO preference SELECT {model}, cluster, name, random() / greatest(mean, 0.05) + (name = 'duration')::int
FROM feature, generate_series(0, 2) cluster;
INSERT INTO class_pace
SELECT {model}, road_class, ARRAY(SELECT 1.5 + sway * sin(i / 5.0) FROM generate_series(1, 96) i)
FROM (SELECT road_class, 0.6 * random() AS sway FROM arc GROUP BY road_class ORDER BY road_class) class;
INSERT INTO arc_factor
SELECT {model}, id, 0.5 + random(), 0.7 + random(),
       CASE WHEN id % 7 = 0 THEN ARRAY(SELECT 1 + 0.5 * sin(id + i / 3.0) FROM generate_series(1, 96) i) END
FROM arc WHERE id % 3 > 0;
INSERT INTO turn_factor SELECT {model}, id, 0.5 + random() FROM turn WHERE id % 4 = 0;
INSERT INTO model_driver VALUES ({model}, '1', 9, '{{9, 0}}'), ({model}, '2', 9, '{{0, 9}}'), ({model}, '3', 9, '{{0, 0}}');
INSERT INTO classifier_weight SELECT {model}, 'hidden', i, '{{0, 0}}' FROM generate_series(0, 27) i;
INSERT INTO classifier_weight
VALUES ({model}, 'output', 0, '{{0, 1, 0}}'), ({model}, 'output', 1, '{{0, 0, 1}}'), ({model}, 'output', 2, '{{1, 0, 0}}');
INSERT INTO driver_factor SELECT {model}, '2', id, 1 + 4 * random() FROM arc WHERE id % 11 = 0;
SELECT publish_model({model});
"""


def publish_random_model(conn, seed=0.1):
    """Drivers 1 and 2 get clusters 1 and 2, and driver 3 the fleet's. Driver 2 has dislikes too."""
    conn.execute("SELECT setseed(%s)", [seed])
    model = value(conn, "INSERT INTO model (draft) VALUES (false) RETURNING id")
    conn.execute(STATEMENTS.format(model=model))
    return model
