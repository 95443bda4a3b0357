-- Marks such as [ledger:14], by which a text shows that it came from the ledger.

-- The numbers in [ledger:14] marks, whether or not they name nodes. NULL if there is no mark. Marks come back through
-- models and Markdown, so escapes, spacing and lists such as [ledger:14, 15] are all taken.
CREATE OR REPLACE FUNCTION marks_in(words text) RETURNS numeric[]
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    mark constant text := '\[[ *_`]*ledger[ \\]*:([^][]{0,255})\]';
BEGIN
    IF words !~* 'ledger' OR fold_space(words) !~* mark THEN
        RETURN NULL;
    END IF;
    RETURN ARRAY(SELECT DISTINCT number[1]::numeric
                 FROM regexp_matches(fold_space(words), mark, 'gi') inside, regexp_matches(inside[1], '[0-9]+', 'g') number
                 ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION marks_in(n nodes) RETURNS numeric[]
LANGUAGE sql STABLE
RETURN CASE WHEN n.source IS NOT NULL AND n.plain_marks IS NULL THEN marks_in(concat_ws(' ', n.claim, n.formula, n.gloss, n.excerpt)) END;

CREATE OR REPLACE FUNCTION marked_nodes(n nodes, last_id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(SELECT mark::bigint FROM unnest(marks_in(n)) mark WHERE mark BETWEEN 1 AND last_id);
END $$;
