-- Publishing and deleting models.

CREATE OR REPLACE FUNCTION publish_model(model_id integer) RETURNS void
LANGUAGE plpgsql VOLATILE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    chosen model;
BEGIN
    SELECT * INTO chosen FROM model WHERE id = model_id AND NOT draft;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('there is no model %s', model_id),
            HINT = 'prefdb models list shows those there are.';
    END IF;
    UPDATE model SET published = false WHERE published AND area IS NOT DISTINCT FROM chosen.area;
    UPDATE model SET published = true WHERE id = model_id;
END
$$;
COMMENT ON FUNCTION publish_model IS 'Make routing use a stored model, for example an earlier one.';

CREATE OR REPLACE FUNCTION _model_deleted() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM arc_factor WHERE model_id = OLD.id;
    DELETE FROM turn_factor WHERE model_id = OLD.id;
    DELETE FROM cluster_assignment WHERE model_id = OLD.id;
    RETURN NULL;
END
$$;
CREATE OR REPLACE TRIGGER model_deleted AFTER DELETE ON model FOR EACH ROW EXECUTE FUNCTION _model_deleted();

-- Tables are the truth: whoever edits a model's rows sees the effect on the next route.
CREATE OR REPLACE FUNCTION _model_changed() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    UPDATE model SET revision = DEFAULT WHERE id IN (SELECT DISTINCT model_id FROM changed);
    RETURN NULL;
END
$$;

CREATE OR REPLACE PROCEDURE _watch_model_table(name regclass)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    event text;
BEGIN
    FOREACH event IN ARRAY '{insert, update, delete}'::text[] LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER model_%1$s AFTER %1$s ON %2$s REFERENCING %3$s TABLE AS changed
                        FOR EACH STATEMENT EXECUTE FUNCTION _model_changed()',
                       event, name, CASE event WHEN 'delete' THEN 'OLD' ELSE 'NEW' END);
    END LOOP;
END
$$;
CALL _watch_model_table('preference');
CALL _watch_model_table('arc_factor');
CALL _watch_model_table('turn_factor');
CALL _watch_model_table('class_pace');
CALL _watch_model_table('driver_factor');
CALL _watch_model_table('place');
CALL _watch_model_table('model_driver');
CALL _watch_model_table('classifier_weight');
