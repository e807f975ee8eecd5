-- Users' own features. An expression is SQL, so this runs with the caller's rights.

CREATE OR REPLACE FUNCTION add_feature(
    name text, expression text, unit text DEFAULT 'count', description text DEFAULT NULL, scope text DEFAULT 'arc'
) RETURNS void
LANGUAGE plpgsql VOLATILE SET search_path FROM CURRENT AS $$
#variable_conflict use_variable
BEGIN
    IF (btrim(name) <> '' AND btrim(expression) <> '' AND unit IS NOT NULL AND scope IN ('arc', 'turn')) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'a feature needs a name, an expression, a unit, and the scope arc or turn',
            HINT = $hint$For example: add_feature('toll', '(arc.tags->>''toll'' = ''yes'')::int * arc.length_m', 'm')$hint$;
    ELSIF EXISTS (SELECT FROM feature WHERE feature.name = name AND in_paper) THEN
        RAISE duplicate_object USING MESSAGE = format('"%s" is a built-in feature', name), HINT = 'Choose another name.';
    END IF;
    -- The lock of imports and training runs, which must not see the features change.
    PERFORM pg_advisory_xact_lock(x'70726566'::bigint);
    INSERT INTO feature (name, unit, description, scope, expression, position)
    SELECT name, unit, coalesce(description, name), scope, expression, max(position) + 1 FROM feature
    ON CONFLICT ON CONSTRAINT feature_pkey DO UPDATE
    SET (unit, description, scope, expression) = (excluded.unit, excluded.description, excluded.scope, excluded.expression);
END
$$;
COMMENT ON FUNCTION add_feature IS
    'Add or replace a feature, given as SQL over arc, or over turn, from_arc and to_arc. The next training weighs it.';
