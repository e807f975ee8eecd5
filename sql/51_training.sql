-- The database's half of training. The driver calls these; a payload is a set of arrays in NumPy's .npz.

CREATE OR REPLACE FUNCTION _learn_pace(model_id integer, ids bigint[]) RETURNS void
LANGUAGE plpython3u VOLATILE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl import network
    from prefdb_pl.training import pace
    pace.learn(network.current(), model_id, ids)
$$;

CREATE OR REPLACE FUNCTION _learn_places(model_id integer, ids bigint[]) RETURNS void
LANGUAGE plpython3u VOLATILE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl.training import places
    places.learn(model_id, ids)
$$;

-- Makes this connection hold some trips, priced with a model's speeds, for the three functions below.
CREATE OR REPLACE FUNCTION _training_begin(model_id integer, ids bigint[]) RETURNS void
LANGUAGE plpython3u STABLE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl.training import session
    session.begin(model_id, ids)
$$;

CREATE OR REPLACE FUNCTION _training_describe() RETURNS bytea
LANGUAGE plpython3u STABLE SET search_path FROM CURRENT AS $$
    from prefdb_pl import payloads
    from prefdb_pl.training import session
    return payloads.encode(session.current().describe())
$$;

-- A pathfinding step.
CREATE OR REPLACE FUNCTION _training_compare(payload bytea) RETURNS bytea
LANGUAGE plpython3u STABLE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl import payloads
    from prefdb_pl.training import session
    return payloads.encode(session.current().compare(payloads.decode(payload)))
$$;

CREATE OR REPLACE FUNCTION _training_private_trips(payload bytea) RETURNS bytea
LANGUAGE plpython3u STABLE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl import payloads
    from prefdb_pl.training import habits, session
    return payloads.encode(habits.private_trips(session.current(), payloads.decode(payload)))
$$;

-- Connections keep what they have mapped, so the files can go as soon as all have begun.
CREATE OR REPLACE FUNCTION _drop_cache(topic text) RETURNS void
LANGUAGE plpython3u VOLATILE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl import cache
    if topic in ("training", "model"):
        cache.drop(topic)
$$;

CREATE OR REPLACE FUNCTION _find_dislikes(model_id integer, ids bigint[])
RETURNS TABLE (trip_id bigint, arc_id integer, multiplier real)
LANGUAGE plpython3u STABLE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl.training import habits
    return habits.dislikes(model_id, ids)
$$;

CREATE OR REPLACE FUNCTION _score_trips(model_id integer, ids bigint[], preference text) RETURNS bytea
LANGUAGE plpython3u STABLE SET search_path FROM CURRENT AS $$
    from prefdb_pl import payloads
    from prefdb_pl.training import predictions
    return payloads.encode(predictions.score(model_id, ids, preference))
$$;

CREATE OR REPLACE FUNCTION _prepare_model(model_id integer) RETURNS void
LANGUAGE plpython3u STABLE SET search_path FROM CURRENT AS $$
    from prefdb_pl import preferences, requests
    preferences.prepare(requests.served(model_id))
$$;

CREATE OR REPLACE FUNCTION _simulate_routes(payload bytea)
RETURNS TABLE (place integer, length_m float8, duration_s float8, line bytea, arcs integer[], start_m real, end_m real)
LANGUAGE plpython3u STABLE STRICT SET search_path FROM CURRENT AS $$
    from prefdb_pl.training import simulation
    return simulation.routes(payload)
$$;
