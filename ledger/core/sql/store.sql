-- From drafts to stored nodes. People, agents, packs and the reason-worker all come through store_drafts().
--
-- Drafts come parents first. Until it has an id, a draft is cited by its place, negated. `known` is what known_to_write() read.

-- The parents that a draft's marks add, an input's label, and the key that makes writing it twice change nothing.
CREATE OR REPLACE FUNCTION identified(n nodes, cited bigint[], last_stored_id bigint, source_kind text) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    marks constant numeric[] := marks_in(n);
    parents constant bigint[] := CASE WHEN cardinality(cited) < 2 OR cardinality(cited) = 2 AND cited[1] < cited[2] THEN cited
                                      ELSE distinct_ids(cited) END;
BEGIN
    n.parent_ids := CASE WHEN marks IS NULL THEN parents ELSE distinct_ids(parents || marked_nodes(n, last_stored_id)) END;
    IF n.source IS NOT NULL THEN
        n.label := CASE WHEN parents <> '{}' OR marks IS NOT NULL THEN 'speculative'
                        ELSE coalesce(n.label, strongest_label(source_kind)) END;
        -- A summary's period does not free a step from the end of what it summarises.
        n.has_period := source_kind = 'document' AND n.parent_ids = '{}' AND coalesce(n.starts_at, n.valid_until) IS NOT NULL;
    END IF;
    n.identity_key := substr(key_of(json_build_array(
        hex(n.claim_key), n.label, n.confidence, parents, instant(n.valid_until), n.transform_type, n.assumptions,
        hex(n.origin_key), n.role, instant(n.stamped_at), instant(n.valid_from), marks)::text || coalesce(n.memory_key, '')), 1, 16);
    RETURN n;
END $$;

-- An input that rests on nothing can be identified at once. Any other draft must wait for its parents' ids.
CREATE OR REPLACE FUNCTION prepared(n nodes, parents bigint[], known jsonb) RETURNS nodes
LANGUAGE plpgsql STABLE AS $$
DECLARE
    alone nodes;
BEGIN
    IF parents = '{}' THEN
        alone := identified(n, '{}', 9223372036854775807, known -> 'sources' -> n.source ->> 'kind');
        IF alone.parent_ids = '{}' THEN
            RETURN alone;
        END IF;
    END IF;
    n.parent_ids := parents;
    RETURN n;
END $$;

-- What a node passes on: a row type. `plain_confidence` is NULL unless its state passes on nothing else.
CREATE OR REPLACE VIEW lineages AS
SELECT node_id, depth, root_ids, observed_at, starts_at, valid_from, valid_until, has_period, confidence AS plain_confidence FROM nodes;

CREATE OR REPLACE FUNCTION lineage_of(n nodes, is_calm boolean, confidence numeric) RETURNS lineages
LANGUAGE sql IMMUTABLE
RETURN ROW(n.node_id, n.depth, n.root_ids, n.observed_at, n.starts_at, n.valid_from, n.valid_until, n.has_period,
           CASE WHEN is_calm THEN confidence END)::lineages;

-- In order of id.
CREATE OR REPLACE FUNCTION lineages_of(lid integer, wanted bigint[], OUT ids bigint[], OUT lineages lineages[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT array_agg(w.id), array_agg(lineage_of(n, s.node_id IS NULL OR s.due_at IS NULL AND n.valid_until IS NULL AND is_calm(s),
                                                 coalesce(s.confidence, n.confidence)))
    INTO ids, lineages
    FROM (SELECT DISTINCT id FROM unnest(wanted) id ORDER BY id) w CROSS JOIN node_at(lid, w.id) n LEFT JOIN stored_state(lid, w.id) s ON true;
END $$;

-- What a node takes from its parents. A summary keeps its own start, but ends with what it summarises.
CREATE OR REPLACE FUNCTION with_lineage(n nodes, parents lineages[]) RETURNS nodes
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    parent lineages;
    documents_from timestamptz;
    documents_until timestamptz;
BEGIN
    n.depth := 0;
    n.root_ids := CASE WHEN is_root(n.role, n.label) THEN ARRAY[n.node_id] ELSE '{}' END;
    n.observed_at := CASE WHEN n.role = 'evidence' AND n.label = 'observed' THEN n.stamped_at END;
    FOREACH parent IN ARRAY parents LOOP
        n.depth := greatest(n.depth, parent.depth + 1);
        n.root_ids := merge_inline(n.root_ids, parent.root_ids);
        n.observed_at := greatest(n.observed_at, parent.observed_at);
        n.starts_at := greatest(n.starts_at, parent.starts_at);
        IF n.source IS NOT NULL THEN
            n.valid_until := least(n.valid_until, parent.valid_until);
        ELSIF parent.has_period THEN
            documents_from := greatest(documents_from, parent.valid_from);
            documents_until := least(documents_until, parent.valid_until);
        ELSE
            n.valid_from := greatest(n.valid_from, parent.valid_from);
            n.valid_until := least(n.valid_until, parent.valid_until);
        END IF;
    END LOOP;
    IF n.observed_at IS NULL THEN  -- With no event to apply to, a document is an ordinary parent.
        n.valid_from := greatest(n.valid_from, documents_from);
        n.valid_until := least(n.valid_until, documents_until);
    END IF;
    RETURN n;
END $$;

-- Whether next_state() is sure to give a new node the state in first_states, if its parents pass on nothing.
CREATE OR REPLACE FUNCTION is_plain(n nodes, known jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN n.source IS NULL THEN n.verifier IS NOT NULL ELSE known -> 'sources' -> n.source -> 'untrusted' = 'false' END
       AND NOT is_condition(n, false) AND n.copies_agent IS NULL AND n.starts_at IS NULL AND n.valid_until IS NULL
       AND NOT (known -> 'keys' <> '[]' AND n.is_fact AND known -> 'keys' ? predicate_of(n.tree));

-- What the ledger and the earlier drafts hold of each draft, in arrays side by side with them.
--
--   same_claims   the first draft with its claim
--   beliefs       the stored belief of that claim
--   same_inputs   the first draft with its identity, if it has one yet
--   stored_ids    the stored node of that identity
--   echoes        whether another node or draft has its claim or its text. If none has, a step is new and not circular
--   cited         the stored nodes that any draft cites
CREATE OR REPLACE FUNCTION match_drafts(lid integer, drafts nodes[], OUT same_claims integer[], OUT beliefs bigint[],
                                        OUT same_inputs integer[], OUT stored_ids bigint[], OUT echoes boolean[], OUT cited bigint[])
LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT array_agg(d.same_claim), array_agg(d.belief_id), array_agg(d.same_input), array_agg(d.stored_id),
           array_agg(d.belief_id IS NOT NULL OR d.is_worded OR least(d.same_claim, d.same_text) < d.place),
           string_to_array(string_agg(array_to_string(d.parent_ids || d.stored_id, ' '), ' ')
                           FILTER (WHERE 0 < ANY (d.parent_ids || d.stored_id)), ' ')
    INTO same_claims, beliefs, same_inputs, stored_ids, echoes, cited
    FROM (SELECT n.ordinality::integer AS place, n.parent_ids, o.belief_id,
                 min(n.ordinality) OVER (PARTITION BY n.claim_key) AS same_claim,
                 min(n.ordinality) OVER (PARTITION BY n.text_key) AS same_text,
                 min(n.ordinality) OVER (PARTITION BY n.identity_key) AS same_input,
                 CASE WHEN o.belief_id IS NOT NULL THEN (SELECT * FROM stored_input(lid, n.origin_key, n.identity_key)) END AS stored_id,
                 n.source IS NULL AND EXISTS (SELECT FROM worded(lid, n.text_key)) AS is_worded
          FROM unnest(drafts) WITH ORDINALITY n
          LEFT JOIN LATERAL (SELECT c.belief_id FROM claiming(lid, n.claim_key) c LIMIT 1) o ON true
          ORDER BY place) d;
END $$;

-- Each draft's id, and the rows of those that are new. Only the `suspects`, by their places, could break a write rule.
CREATE OR REPLACE FUNCTION new_nodes(head ledgers, drafts nodes[], known jsonb, OUT ids bigint[], OUT born nodes[],
                                     OUT suspects integer[], OUT echoes boolean[], OUT unsettled bigint[])
LANGUAGE plpgsql AS $$
DECLARE
    last_id constant bigint := head.last_node_id;
    same_claims integer[];
    beliefs bigint[];
    same_inputs integer[];
    stored_ids bigint[];
    cited_ids bigint[];
    cited lineages[];
    lineages lineages[] := '{}';  -- Side by side with `born`, as are `identities`.
    identities bytea[] := '{}';
    parents lineages[];
    parent lineages;
    are_calm boolean;
    id bigint;
    n nodes;
BEGIN
    SELECT * INTO same_claims, beliefs, same_inputs, stored_ids, echoes, cited_ids FROM match_drafts(head.ledger_id, drafts);
    IF cited_ids IS NOT NULL THEN
        SELECT * INTO cited_ids, cited FROM lineages_of(head.ledger_id, cited_ids);
    END IF;
    born := '{}';
    FOR i IN 1..cardinality(drafts) LOOP
        n := drafts[i];
        parents := '{}';
        are_calm := true;
        IF n.identity_key IS NOT NULL THEN
            ids[i] := coalesce(stored_ids[i], ids[same_inputs[i]]);
        ELSE
            n := identified(n, CASE WHEN 0 > ANY (n.parent_ids) THEN resolved(n.parent_ids, ids) ELSE n.parent_ids END, last_id,
                            known -> 'sources' -> n.source ->> 'kind');
            FOREACH id IN ARRAY n.parent_ids LOOP
                parent := CASE WHEN id > last_id THEN lineages[id - last_id]
                               WHEN cited_ids[width_bucket(id, cited_ids)] = id THEN cited[width_bucket(id, cited_ids)]
                               ELSE (lineages_of(head.ledger_id, ARRAY[id])).lineages[1] END;
                parents := parents || parent;
                are_calm := are_calm AND (parent.plain_confidence >= n.confidence) IS TRUE;
            END LOOP;
            IF echoes[i] THEN
                ids[i] := coalesce(CASE WHEN same_claims[i] < i THEN last_id + array_position(identities, n.identity_key) END,
                                   (SELECT o.node_id FROM claiming(head.ledger_id, n.claim_key) o
                                    WHERE same_key(o.identity_key, n.identity_key)));
            END IF;
            IF n.source IS NULL AND (echoes[i] OR NOT are_calm OR n.valid_until IS NOT NULL OR n.transform_type = 'aggregation'
                                     OR n.memory_key IS NOT NULL OR known -> 'erasures' = 'true') THEN
                suspects := suspects || i;
            END IF;
        END IF;
        CONTINUE WHEN ids[i] IS NOT NULL;

        n.node_id := last_id + cardinality(lineages) + 1;
        n.change_id := head.last_change_id + n.node_id - last_id;
        n.derivation_id := coalesce(n.derivation_id, head.last_derivation_id + 1);
        n.position := head.position;
        n.written_at := head.written_at;
        n.salt := gen_random_uuid();
        n.belief_id := coalesce(beliefs[same_claims[i]], n.node_id);
        n := with_lineage(n, parents);
        IF are_calm AND is_plain(n, known) THEN
            n.plain := true;
        ELSE
            unsettled := unsettled || n.node_id;
        END IF;
        ids[i] := n.node_id;
        beliefs[same_claims[i]] := n.belief_id;
        born := born || n;
        identities := identities || n.identity_key;
        lineages := lineages || lineage_of(n, n.plain, n.confidence);
    END LOOP;
END $$;

-- The one function that adds nodes. It makes them findable, too, in the few ways that no index of `nodes` does.
CREATE OR REPLACE FUNCTION insert_nodes(born nodes[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO nodes SELECT * FROM unnest(born);
    PERFORM index_nodes(born);
END $$;

CREATE OR REPLACE FUNCTION index_nodes(stored nodes[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    n nodes;
    keys bigint[];
BEGIN
    FOREACH n IN ARRAY stored LOOP
        keys := CASE WHEN needs_lookups(n.tree, n.is_fact, n.source, n.formula) THEN lookup_keys(n) END;
        IF keys <> '{}' THEN
            INSERT INTO lookups SELECT DISTINCT n.ledger_id, unnest(keys), n.node_id;
        END IF;
        CONTINUE WHEN n.parent_ids[3] IS NULL;
        INSERT INTO edges SELECT DISTINCT n.ledger_id, unnest(n.parent_ids[3:]), n.node_id;
    END LOOP;
END $$;

-- Stores new nodes, with first states for those that are not plain.
CREATE OR REPLACE FUNCTION add_nodes(head ledgers, born nodes[], unsettled bigint[]) RETURNS ledgers
LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(born) > 0 THEN
        PERFORM insert_nodes(born);
        head.last_node_id := head.last_node_id + cardinality(born);
        head.last_change_id := head.last_change_id + cardinality(born);
    END IF;
    RETURN CASE WHEN unsettled IS NULL THEN head ELSE (refresh(head, unsettled, '{}')).head END;
END $$;

-- The nodes after `after_id` that may supersede, repeat or conflict with another.
CREATE OR REPLACE FUNCTION stirring(head ledgers, after_id bigint, known jsonb) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    lid constant integer := head.ledger_id;
    contested constant boolean := known -> 'conflicts' = 'true' OR has_negations(lid);
BEGIN
    RETURN ARRAY(
        SELECT n.node_id FROM nodes_between(lid, after_id, head.last_node_id) n
        WHERE n.is_fact AND known -> 'keys' ? predicate_of(n.tree) OR n.memory_key IS NOT NULL
           OR known -> 'windows' = 'true' AND n.role = 'evidence' AND EXISTS (SELECT FROM watchers_of(n))
           OR n.belief_id <> n.node_id AND n.source IS NULL AND EXISTS (SELECT FROM retracted_steps(lid, n.claim_key))
           OR contested AND (n.source IS NOT NULL AND n.tree ->> 0 = 'and'
                             OR EXISTS (SELECT FROM opponents(lid, CASE WHEN n.is_fact THEN n.formula END, n.belief_id))));
END $$;

-- Stores a record's drafts, unless a step is `refused`, and settles all that they change.
-- They are `settled` if each is plain and none `stirred` another node.
CREATE OR REPLACE FUNCTION store_drafts(INOUT head ledgers, drafts nodes[], names text[], known jsonb, OUT ids bigint[],
                                        OUT refused text[], OUT stirred bigint[], OUT settled boolean)
LANGUAGE plpgsql AS $$
DECLARE
    before constant ledgers := head;
    made constant record := new_nodes(head, drafts, known);
BEGIN
    ids := made.ids;
    stirred := '{}';
    IF made.suspects IS NULL THEN
        head := add_nodes(head, made.born, made.unsettled);
    ELSE
        BEGIN  -- The rules read the tables, so the nodes are stored first, and taken back if one is refused.
            head := add_nodes(head, made.born, made.unsettled);
            refused := first_refusal(head, drafts, names, ids, made.suspects, made.echoes, known -> 'erasures' = 'true');
            IF refused IS NOT NULL THEN
                RAISE SQLSTATE 'LR000';
            END IF;
        EXCEPTION WHEN SQLSTATE 'LR000' THEN
            head := before;
            RETURN;
        END;
    END IF;
    IF made.suspects IS NOT NULL OR known -> 'keys' <> '[]' OR 'true' IN (known -> 'windows', known -> 'conflicts')
       OR has_negations(head.ledger_id) THEN
        stirred := stirring(head, before.last_node_id, known);
        head := settle(head, '{}', stirred);
    END IF;
    IF known -> 'silent' <> '[]' THEN
        head := resume_sources(head, before.last_node_id);
    END IF;
    settled := made.suspects IS NULL AND made.unsettled IS NULL AND stirred = '{}';
END $$;
