-- A lot is a run of records that are read, and then stored, together.

CREATE OR REPLACE FUNCTION rejected(d derivations, refused text[]) RETURNS derivations
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    d.status := 'rejected';
    d.failure := refused[1];
    d.reason := refused[2];
    d.record := CASE WHEN refused <> erased_refusal() THEN d.record END;
    d.node_names := NULL;
    d.conclusion_id := NULL;
    RETURN d;
END $$;

-- Reads records from `start` on, and applies the rules that judge a record as a whole. Each gets its entry for the log.
-- The drafts of those that are not refused follow one another, parents first. Until they have ids, a draft's parent_ids
-- and an entry's conclusion_id refer to another draft by its place, negated.
CREATE OR REPLACE FUNCTION read_lot(head ledgers, records jsonb, start integer, known_sources jsonb, declarations jsonb,
                                    OUT entries derivations[], OUT lot nodes[])
LANGUAGE plpgsql AS $$
DECLARE
    erasures constant boolean := has_erasures(head.ledger_id);
    sent jsonb;
    parts record;
    drafts nodes[];
    names text[];
    cited jsonb[];
    places jsonb;
    ordering record;
    refused text[];
    turns integer[];
    ordered_names text[];
    parents bigint[];
    i integer;
    d derivations;
BEGIN
    entries := '{}';
    lot := '{}';
    FOR number IN start..jsonb_array_length(records) - 1 LOOP
        sent := records -> number;
        parts := read_record(head.ledger_id, sent, declarations);
        drafts := parts.drafts;
        names := parts.names;
        cited := parts.cited;
        places := parts.places;
        refused := coalesce(CASE WHEN erasures AND touches_erased(head, drafts, cited) THEN erased_refusal() END,
                            provenance_refusal(drafts, names, known_sources),
                            missing_parent_refusal(head.last_node_id, drafts, names, cited, places));
        EXIT WHEN refused[1] = 'R-3' AND cardinality(lot) > 0;  -- It may cite a node that this lot is about to store.
        IF refused IS NULL THEN
            ordering := parents_first(names, cited, places);
            refused := ordering.refused;
        END IF;

        d := NULL;
        d.producer := sent ->> 'producer';
        d.model_version := sent ->> 'model_version';
        d.consequence_tier := coalesce((sent ->> 'consequence_tier')::numeric, 1);
        d.status := CASE WHEN sent #> '{missing_evidence,0}' IS NOT NULL THEN 'insufficient' ELSE 'recorded' END;
        d.record := parts.logged;
        IF refused IS NOT NULL THEN
            d := rejected(d, refused);
        ELSIF names <> '{}' THEN
            ordered_names := '{}';
            FOREACH i IN ARRAY ordering.sequence LOOP
                parents := '{}';
                FOR j IN 0..jsonb_array_length(cited[i]) - 1 LOOP
                    parents := parents || CASE jsonb_typeof(cited[i] -> j)
                        WHEN 'string' THEN -turns[(places ->> (cited[i] ->> j))::integer] ELSE (cited[i] -> j)::bigint END;
                END LOOP;
                turns[i] := cardinality(lot) + 1;
                lot[turns[i]] := prepared(drafts[i], parents, known_sources);
                ordered_names := ordered_names || names[i];
            END LOOP;
            d.node_names := ordered_names;
            d.conclusion_id := CASE WHEN drafts[cardinality(drafts)].source IS NULL THEN -turns[cardinality(drafts)] END;
        END IF;
        entries[number - start + 1] := d;
    END LOOP;
END $$;
