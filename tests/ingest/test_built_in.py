"""The packs that ship with the ledger, on lines as their programs write them."""

import io
import json

import pytest

from ledger import BadInput
from ledger.core.formula import show
from ledger.ingest.pack import Pack
from ledger.ingest.reader import read
from records import believed

AT = "2026-03-01T02:03:00Z"
FAILED = "Failed password for root from 203.0.113.9 port 4022 ssh2"
FAILURE = f"ssh_failed(web1, root, '203.0.113.9', 4022, {AT})"
REQUEST = '203.0.113.9 - ann [01/Mar/2026:03:03:00 +0100] "{}" {} 512'


def facts(pack, text):
    return [show(fact) for reading in read(Pack.load(pack), io.BytesIO(text.encode()), "in") for fact in reading.facts]


@pytest.fixture
def own(tmp_path):
    def write(toml="input.year = 2026\ninput.timezone = 'Europe/Berlin'", extends="syslog", encoding="utf-8"):
        (tmp_path / "own.toml").write_text(f"extends = '{extends}'\n{toml}\n", encoding=encoding, newline="\r\n")
        return tmp_path / "own.toml"

    return write


@pytest.mark.parametrize(
    "start",
    [
        "Mar  1 03:03:00 web1 sshd[7]: ",
        "<38>Mar 01 03:03:00 web1 sshd: ",
        "2026-03-01T03:03:00.000000+01:00 web1 sshd-session[7]: ",
        "2026-03-01T03:03:00+0100 web1 sshd[7]: ",
        f"<38>1 {AT} web1 sshd 7 - - ",
        f'<38>1 {AT} web1 sshd 7 ID4 [a b="c\\]"][d] \ufeff',
    ],
)
def test_every_dialect_of_syslog_gives_the_same_fact(own, start):
    assert facts(own(), start + FAILED) == [FAILURE]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("sshd[7]: Accepted publickey for ann from ::1 port 2 ssh2: RSA x", "ssh_login(web1, ann, '::1', publickey"),
        (
            "sshd[7]: Failed password for invalid user a from b port 1 from c port 2 ssh2",
            "ssh_failed(web1, 'a from b port 1', c, 2",
        ),
        ("kernel: [ 12.5] Out of memory: Killed process 81 (java) total-vm:9kB", "oom_killed(web1, java, 81"),
        ("kernel: Memory cgroup out of memory: Killed process 81 ((sd-pam)) x", "oom_killed(web1, '(sd-pam)', 81"),
        ("kernel: Out of memory: Kill process 81 (java) score 9 or sacrifice child", None),
        ("systemd[1]: db.service: Failed with result 'exit-code'.", "unit_failed(web1, 'db.service'"),
        (f"ann: {FAILED}", None),
        (f"sshd[7]: Invalid user {FAILED}", None),
        ("-- MARK --", None),
    ],
)
def test_syslog_takes_an_event_only_from_the_program_that_reports_it(event, expected):
    assert facts("syslog", f"{AT} web1 {event}") == ([f"{expected}, {AT})"] if expected else [])


def test_classic_syslog_asks_for_what_it_lacks(own):
    line = f"Mar  1 03:03:00 web1 sshd[7]: {FAILED}"
    with pytest.raises(BadInput, match=r"line 1.*give --year and --timezone"):
        facts("syslog", line)
    with pytest.raises(BadInput, match=r"set input\.timezone$"):
        facts(own("input.year = 2026"), line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pack_extends_a_built_in_one_however_it_is_saved(own, encoding):
    pack = own("source.name = 'büro'\n[[redact]]\nmatch = 'root'", encoding=encoding)
    assert Pack.load(pack).declarations.source == "büro"
    assert facts(pack, f"{AT} web1 sshd: {FAILED}") == [FAILURE.replace("root", "'[redacted]'")]


def test_a_wrong_name_or_a_wrong_addition_is_explained(own):
    with pytest.raises(BadInput, match="built-in packs are access-log, json-log, syslog"):
        Pack.load("nginx")
    with pytest.raises(BadInput, match=r"line 1, field extends: .*did you mean 'syslog'"):
        Pack.load(own(extends="sislog"))
    with pytest.raises(BadInput, match=r"line 3, field extract\[1\]\.formula"):
        Pack.load(own("[[extract]]\nformula = 'p(a)'"))


@pytest.mark.parametrize("line", ["{}", '{} "-" "curl \\"8\\""', 'www.example.com:443 {} "-" "-" 0.003'])
def test_access_logs_are_read_in_the_common_and_combined_formats(line):
    line = line.format(REQUEST.format("GET /a?page=2&access_token=hunter2&b=1 HTTP/1.1", 200))
    assert facts("access-log", line) == [f"http_request('203.0.113.9', GET, '/a', 200, {AT})"]
    (reading,) = read(Pack.load("access-log"), io.BytesIO(line.encode()), "in")
    assert reading.excerpt == line.replace("hunter2", "[redacted]")


@pytest.mark.parametrize(
    "entry",
    [
        {"time": AT, "level": "ERROR", "msg": "boom"},
        {"ts": 1772330580.0, "level": "error", "msg": "boom\n  at main"},
        {"time": 1772330580000, "level": 50, "err": {"message": "boom"}},
        {"@timestamp": AT, "log": {"level": "fatal"}, "message": "boom", "msg": "other"},
        {"@t": AT, "@l": "Error", "@mt": "boom"},
    ],
)
def test_json_logs_are_read_under_the_usual_keys(entry):
    assert facts("json-log", json.dumps(entry) + '\n{"level": "info"}') == [f"logged_error(boom, {AT})"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"time": AT}, "field message"),
        ({"msg": "boom"}, "field timestamp"),
        ({"msg": "boom", "time": 12.5}, "not a time in any of the formats"),
        ({"msg": "boom", "time": "2026-03-01 02:03:00,5"}, "set input.timezone"),
    ],
)
def test_an_error_that_cannot_be_read_is_reported(entry, cause):
    with pytest.raises(BadInput, match=cause):
        facts("json-log", json.dumps({"level": "error", **entry}))


def test_formats_that_disagree_are_not_chosen_between(reader):
    readings = reader(settings="timezone = 'UTC'\ntime_format = ['%d/%m/%Y', '%m/%d/%Y']")
    with pytest.raises(BadInput, match="different times"):
        readings("job,timestamp\na,01/03/2026")


def test_the_rules_fire_at_their_thresholds_and_not_below(ledger, tmp_path):
    def times(count, line):
        return [line.replace("§", str(second)) for second in range(count)]

    at, later, request = "2026-03-01T02:03:0§Z", "2026-03-01T02:04:00Z", REQUEST.replace(":00 ", ":0§ ")
    logs = {
        "syslog": times(5, f"{at} a sshd: {FAILED}")
        + times(4, f"{at} b sshd: {FAILED}")
        + [f"{later} {host} sshd: Accepted password for ann from 203.0.113.9 port 1 ssh2" for host in "ab"]
        + times(2, f"{at} a kernel: Killed process 1§ (java)")
        + times(3, f"{at} a systemd[1]: db: Failed with result 'timeout'."),
        "access-log": times(5, request.format("GET /a", "50§")) + times(5, request.format("GET /b", 403)),
        "json-log": times(3, f'{{"ts": "{at}", "level": "error", "msg": "boom"}}')
        + times(10, f'{{"ts": "{at}", "level": "warn", "msg": "slow"}}'),
    }
    for pack, lines in logs.items():
        (tmp_path / "log").write_text("\n".join(lines))
        ledger.ingest(tmp_path / "log", pack=pack)
    ledger.reason()
    for pattern, claim in {
        "login_from_failing_address(_, _, _, _)": f"login_from_failing_address(a, ann, '203.0.113.9', {later})",
        "repeated_oom_kills(_, _)": "repeated_oom_kills(a, java)",
        "repeated_unit_failures(_, _)": "repeated_unit_failures(a, db)",
        "repeated_server_errors(_)": "repeated_server_errors('/a')",
        "repeatedly_denied(_)": "repeatedly_denied('203.0.113.9')",
        "recurring_error(_)": "recurring_error(boom)",
        "recurring_warning(_)": "recurring_warning(slow)",
    }.items():
        assert believed(ledger, pattern) == [claim]


def test_repeated_lines_are_separate_entries_and_a_second_ingest_stores_nothing(ledger, tmp_path):
    (log := tmp_path / "access.log").write_text(f"{REQUEST.format('GET /', 200)}\n" * 3)
    assert [ledger.ingest(log, pack="access-log")[0].stored for _ in range(2)] == [3, 0]


def excerpt(pack, text):
    (reading,) = read(Pack.load(pack), io.BytesIO(text.encode()), "in")
    return reading.excerpt


@pytest.mark.parametrize(
    "message",
    [
        "PWD=/root ; COMMAND=mysql --password hunter2 -u root",
        "PWD=/root ; COMMAND=curl -s -u ann:hunter2 example.com",
        "PWD=/root DB_PASS=hunter2 MYSQL_PWD=hunter2 Pwd=hunter2 SECRET_KEY_BASE=hunter2",
        "PWD=/root Cookie: a=1; session=hunter2",
        "PWD=/root Authorization: ApiKey hunter2",
        'PWD=/root Authorization: Digest username="ann", response="hunter2"',
        "PWD=/root -----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_credentials_in_commands_headers_and_keys_are_redacted_and_the_directory_is_not(message):
    for text in excerpt("syslog", f"{AT} web1 app: {message}"), excerpt("json-log", json.dumps({"msg": message})):
        assert "hunter2" not in text
        assert "PWD=/root" in text


def test_a_token_in_a_url_inside_a_query_is_redacted():
    line = REQUEST.format("GET /login?next=%2Fa%3Ftoken%3Dhunter2&b=1 HTTP/1.1", 302)
    assert excerpt("access-log", line) == line.replace("hunter2", "[redacted]")


def test_a_user_may_have_spaces_but_a_list_of_proxies_is_not_taken_for_one():
    line = REQUEST.format("GET /a HTTP/1.1", 200)
    expected = [f"http_request('203.0.113.9', GET, '/a', 200, {AT})"]
    assert facts("access-log", line.replace("ann", "ann lee")) == expected
    assert facts("access-log", "198.51.100.1, " + line) == []


def test_an_empty_message_gives_way_to_the_error_beside_it():
    entry = {"time": AT, "level": "error", "msg": "", "error": "boom"}
    assert facts("json-log", json.dumps(entry)) == [f"logged_error(boom, {AT})"]


def test_a_year_is_asked_for_only_where_times_can_lack_one():
    with pytest.raises(BadInput, match=r"give --timezone,"):
        facts("json-log", '{"asctime": "2026-03-01 02:03:00,123", "levelname": "ERROR", "message": "boom"}')
    with pytest.raises(BadInput, match=r"give --year and --timezone,"):
        facts("syslog", f"Mar  1 03:03:00 web1 sshd[7]: {FAILED}")


def test_json_log_takes_gos_times_and_leap_seconds_and_no_credential():
    others = {"pass": "zz", "headers": [["Authorization", "Basic zz"]], "env": [{"value": "zz", "name": "DB_PASSWORD"}]}
    times = "2026-03-01 03:03:00 +0100 CET m=+0.5", "2016-12-31T23:59:60Z"
    lines = "\n".join(json.dumps({"time": time, "level": "error", "msg": "a", **others}) for time in times)
    readings = list(read(Pack.load("json-log"), io.BytesIO(lines.encode()), "in"))
    assert [str(each.timestamp)[:26] for each in readings] == [
        "2026-03-01 02:03:00+00:00",
        "2016-12-31 23:59:59.999999",
    ]
    assert ("zz" in readings[0].excerpt, "DB_PASSWORD" in readings[0].excerpt) == (False, True)


def test_a_connection_that_ends_after_a_wrong_password_is_not_a_second_failure(ledger, tmp_path):
    closed = "Connection closed by authenticating user ann 203.0.113.9 port 1 [preauth]"
    lines = [f"2026-03-01T02:03:0{n}Z a sshd: {said}" for n in range(3) for said in (FAILED, closed)]
    (tmp_path / "log").write_text("\n".join(lines + [f"{AT} b sshd: {closed}"] * 5))
    ledger.ingest(tmp_path / "log", pack="syslog")
    ledger.reason()
    assert believed(ledger, "repeated_ssh_failures(_, _)") == ["repeated_ssh_failures(b, '203.0.113.9')"]
