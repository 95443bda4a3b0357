-- Knowing an entry of a file again, though its pack was edited or it has grown.

-- Keeps the newest `most` of a kind.
CREATE OR REPLACE FUNCTION keep_note(head ledgers, of_source text, of_kind text, called text, noted jsonb, most integer) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    lid constant integer := head.ledger_id;
    oldest text[];
BEGIN
    INSERT INTO pack_notes VALUES (lid, of_source, of_kind, called, noted, head.position)
    ON CONFLICT (source, ledger_id, kind, name) DO UPDATE SET note = excluded.note;
    oldest := ARRAY(SELECT n.name FROM notes_of(lid, of_source, of_kind) n ORDER BY n.position DESC OFFSET most);
    DELETE FROM pack_notes x WHERE (x.source, x.ledger_id, x.kind) = (of_source, lid, of_kind) AND x.name = ANY (oldest);
END $$;

CREATE OR REPLACE FUNCTION notes_of(lid integer, of_source text, of_kind text) RETURNS SETOF pack_notes
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM pack_notes n WHERE (n.source, n.ledger_id, n.kind) = (of_source, lid, of_kind);
END;

-- The editions come newest first. A source `has_unrecorded` entries if a pack read it before any was noted.
CREATE OR REPLACE FUNCTION ledger_client.pack_past(ledger_name text, source_name text,
                                                   OUT editions jsonb, OUT ends jsonb, OUT has_unrecorded boolean)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = ledger_private, pg_temp AS $$
DECLARE
    granted constant integer := granted_ledger(ledger_name);
    lid constant integer := CASE WHEN may_write_from(granted, source_name) THEN granted END;
BEGIN
    SELECT coalesce(jsonb_agg(n.note ORDER BY n.position DESC), '[]') INTO editions FROM notes_of(lid, source_name, 'edition') n;
    SELECT coalesce(jsonb_agg(n.note), '[]') INTO ends FROM notes_of(lid, source_name, 'end') n;
    has_unrecorded := coalesce((SELECT bool_or(n.note ? 'inherited') FROM notes_of(lid, source_name, 'pack') n),
                               (SELECT s.pack_digest IS NOT NULL FROM sources s WHERE s.name = source_name AND s.ledger_id = lid));
END $$;

-- How the lines that continue an entry stand to those of a stored excerpt: they are the `same` or go on from them, are
-- `shorter`, hide a secret that it has `exposed`, or are some `other` entry's.
CREATE OR REPLACE FUNCTION compare_rests(excerpt text, rest text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    unseen constant text := '\s+|\u001b\[[0-9;]*m';
    old constant text[] := regexp_split_to_array(regexp_replace(normalize(regexp_replace(excerpt, '^[^\n]*', ''), NFKC), unseen, '', 'g'), '\[redacted]');
    new constant text[] := regexp_split_to_array(regexp_replace(normalize(rest, NFKC), unseen, '', 'g'), '\[redacted]');
    i integer := 1;
BEGIN
    WHILE old[i] = new[i] AND i < least(cardinality(old), cardinality(new)) LOOP
        i := i + 1;
    END LOOP;
    RETURN CASE WHEN old[i] <> new[i] AND starts_with(old[i], new[i]) THEN CASE WHEN i < cardinality(new) THEN 'exposed' ELSE 'shorter' END
                WHEN starts_with(new[i], old[i]) THEN 'same' ELSE 'other' END;
END $$;

-- Entries of logs that share only their first line have the origins X, X.2, X.3 and so on. Returns the one that is this
-- entry's, or else the first that is free. One that is `shorter` than it was is an old copy if it is the `last` of its
-- file. If not, it is the same entry only if all that it lacks is a scrap of the next, or if the same file is now cut by another pattern.
CREATE OR REPLACE FUNCTION slot_of(lid integer, source_name text, wanted text, rest text, file text, is_last boolean,
                                   OUT origin text, OUT relation text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    stored nodes;
BEGIN
    FOR i IN 1..1000000 LOOP
        origin := wanted || coalesce('.' || nullif(i, 1), '');
        SELECT * INTO stored FROM of_origin(lid, origin_key_of(source_name, origin)) o WHERE o.excerpt IS NOT NULL AND file IS NOT NULL
        ORDER BY length(o.excerpt) DESC LIMIT 1;
        relation := CASE WHEN FOUND THEN compare_rests(stored.excerpt, rest) ELSE 'same' END;
        IF relation = 'shorter' AND NOT is_last THEN
            relation := CASE WHEN stored.excerpt ~ '\n[0-9<[][^\n]{0,30}$' OR starts_with(stored.source_ref, file || ':')
                                  AND (SELECT count(DISTINCT n.note -> 'entry') > 1 FROM notes_of(lid, source_name, 'edition') n)
                             THEN 'same' ELSE 'other' END;
        END IF;
        EXIT WHEN relation <> 'other';
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION readings_at(lid integer, source_name text, origin text)
RETURNS TABLE (node_id bigint, excerpt text, replaced boolean, producer text)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT o.node_id, o.excerpt, s.replaced, (SELECT d.producer FROM derivations d WHERE d.derivation_id = o.derivation_id AND d.ledger_id = lid)
    FROM of_origin(lid, origin_key_of(source_name, readings_at.origin)) o, state_at(lid, o.node_id) s;
END;

-- Where an entry is to be stored, or NULL to leave it be, with the nodes that it had: `exposed` ones hold what is now
-- redacted, and `halves` were read before it was finished. It is `barred` if it was erased under a former origin.
CREATE OR REPLACE FUNCTION place_entry(lid integer, source_name text, pack text, wanted text, notes jsonb, is_last boolean,
                                       OUT origin text, OUT earlier bigint[], OUT exposed bigint[], OUT halves bigint[], OUT barred boolean)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    note constant jsonb := notes -> 'entries' -> wanted;
    rest constant text := coalesce(note ->> 'rest', '');
    slot record := slot_of(lid, source_name, wanted, rest, notes ->> 'log', is_last);
    former record;
    ids bigint[];
    stands boolean;
    is_anothers boolean;
BEGIN
    origin := CASE WHEN slot.relation <> 'shorter' THEN slot.origin END;
    -- With day and month swapped, its origin may be that of a twin, which is spelt otherwise.
    IF EXISTS (SELECT FROM jsonb_array_elements(note -> 'formers') f
               WHERE f ->> 2 <> '' AND (SELECT bool_and((strpos(r.excerpt, f ->> 2) > 0) IS NOT TRUE) FROM readings_at(lid, source_name, wanted) r)
                 AND (is_barred(lid, origin_key_of(source_name, f ->> 0)) OR EXISTS (SELECT FROM readings_at(lid, source_name, wanted || '.2'))
                      OR EXISTS (SELECT FROM readings_at(lid, source_name, f ->> 0) r WHERE strpos(r.excerpt, f ->> 2) > 0 AND NOT r.replaced))) THEN
        origin := wanted || '.2';
    END IF;
    SELECT array_agg(r.node_id), bool_or(NOT r.replaced) INTO earlier, stands FROM readings_at(lid, source_name, origin) r
    WHERE r.excerpt IS NOT NULL AND starts_with(r.producer, 'pack:');
    exposed := CASE WHEN slot.relation = 'exposed' THEN earlier END;
    -- An old copy of a file may end in a half that has since been finished.
    IF notes #>> '{ends,0,1}' = wanted AND NOT stands AND NOT EXISTS (SELECT FROM notes_of(lid, source_name, 'end') n WHERE n.name = wanted) THEN
        origin := NULL;
    END IF;
    FOR former IN SELECT f ->> 0 AS origin, f ->> 1 AS kind, f ->> 2 AS sign FROM jsonb_array_elements(note -> 'formers') f LOOP
        CONTINUE WHEN origin IS NULL OR former.origin = wanted OR stands AND former.kind = 'same';
        slot := slot_of(lid, source_name, former.origin, rest, notes ->> 'log', false);
        barred := barred OR stands IS NOT TRUE AND is_barred(lid, origin_key_of(source_name, slot.origin));
        SELECT array_agg(r.node_id), bool_or(r.producer <> pack AND NOT r.replaced) INTO ids, is_anothers
        FROM readings_at(lid, source_name, slot.origin) r WHERE strpos(r.excerpt, former.sign) > 0 AND starts_with(r.producer, 'pack:');
        CASE former.kind WHEN 'half' THEN halves := halves || ids;
                         WHEN 'exposed' THEN exposed := exposed || ids;
                         ELSE origin := CASE WHEN is_anothers THEN slot.origin ELSE origin END;  -- Two packs make one witness.
        END CASE;
        earlier := earlier || CASE WHEN former.kind <> 'half' THEN ids END;
    END LOOP;
END $$;

-- What was retracted of an entry, which had the nodes `earlier`, stays so. Returns the predicates and facts that are.
CREATE OR REPLACE FUNCTION withdrawn_of(lid integer, earlier bigint[]) RETURNS jsonb
LANGUAGE sql STABLE
RETURN (SELECT jsonb_build_object('predicates', jsonb_agg(atom_of(n.tree) ->> 1) FILTER (WHERE s.retracted),
                                  'standing', jsonb_agg(hex(n.claim_key)) FILTER (WHERE NOT s.retracted))
        FROM unnest(earlier) id, node_at(lid, id) n, state_at(lid, id) s WHERE NOT s.replaced AND n.erased_seal IS NULL
        HAVING bool_or(s.retracted));

CREATE OR REPLACE FUNCTION is_withdrawn(n nodes, withdrawn jsonb) RETURNS boolean
LANGUAGE sql STABLE
RETURN withdrawn -> 'standing' = 'null' OR withdrawn -> 'predicates' ? (atom_of(n.tree) ->> 1) AND NOT withdrawn -> 'standing' ? hex(n.claim_key);
