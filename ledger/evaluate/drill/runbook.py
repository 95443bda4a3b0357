"""What holds in every incident: the rules, and what each predicate means."""

RULES = {
    "rate_limited": "api_error(?r, 429, _) -> rate_limited(?r)",
    "not rate_limited": "started(?r, _, _, ?t) and absent(api_error(?r, 429, _), gateway, ?t, ?t + 15m)"
    " -> not rate_limited(?r)",
    "met_outage": "api_error(?r, 503, _) -> met_outage(?r)",
    "not met_outage": "started(?r, _, _, ?t) and absent(api_error(?r, 503, _), gateway, ?t, ?t + 15m)"
    " -> not met_outage(?r)",
    "out_of_attempts": "started(?r, ?j, _, _) and stopped(?r, ?n, _) and attempt_limit(?j, ?m) and ?n >= ?m"
    " -> out_of_attempts(?r)",
    "not out_of_attempts": "started(?r, ?j, _, _) and stopped(?r, ?n, _) and attempt_limit(?j, ?m) and ?n < ?m"
    " -> not out_of_attempts(?r)",
    "checkpointed": "wrote(?r, checkpoint, _) -> checkpointed(?r)",
    "not checkpointed": "started(?r, _, _, ?t) and absent(wrote(?r, checkpoint, _), outputs, ?t, ?t + 4m)"
    " -> not checkpointed(?r)",
    "published": "wrote(?r, result, _) -> published(?r)",
    "not published": "started(?r, _, _, ?t) and absent(wrote(?r, result, _), outputs, ?t + 5m, ?t + 15m)"
    " -> not published(?r)",
    "up_during": "started(?r, _, _, ?t) and stopped(?r, _, ?u) and probed(?c, up, ?p) and ?t <= ?p and ?p <= ?u"
    " -> up_during(?c, ?r)",
    "not up_during": "started(?r, _, _, ?t) and stopped(?r, _, ?u) and probed(?c, down, ?p) and ?t <= ?p and ?p <= ?u"
    " -> not up_during(?c, ?r)",
    "not starved_by": "started(?r, _, ?h, _) and stopped(?r, _, _) and out_of_memory(?p, ?g, _) and ?h != ?g"
    " -> not starved_by(?r, ?p)",
    "abandoned": "out_of_attempts(?r) and not published(?r) -> abandoned(?r)",
    "not abandoned": "not out_of_attempts(?r) -> not abandoned(?r)",
    "made_good_by": "started(?r, ?j, _, _) and stopped(?r, _, ?u) and started(?s, ?j, _, ?t) and ?u < ?t"
    " and published(?s) -> made_good_by(?r, ?s)",
    "late": "not published(?r) and made_good_by(?r, _) and started(?r, ?j, _, _) -> late(?j)",
}

VOCABULARY = (
    "started(run, job, host, time): the scheduler launched a run",
    "stopped(run, attempts, time): the watchdog stopped a run after so many attempts",
    "api_error(run, status, time): the gateway answered a run with that HTTP error",
    "out_of_memory(process, host, time): a process ran out of memory",
    "wrote(run, checkpoint or result, time): the ledger of outputs has that entry",
    "attempt_limit(job, attempts): the limit in force. A later setting replaces an earlier one",
    "probed(component, up or down, time): what a probe found, at the time of the probe",
    "covered(source, from, to): the source recorded everything between those times",
    "absent(pattern, source, from, to): the source has no such record, and is covered for all that time",
)
