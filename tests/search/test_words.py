"""Queries as people type them, against a belief and against a passage, in the index and in a long backlog."""

import json

import pytest

from ledger import Memory
from ledger.db.session import Session
from ledger.search import recall
from records import derive, fact, prose

# A query, what it must find first, and what it must not find.
CASES = [
    ("서버", "결제 서버가 새벽에 중단되었다", "회의는 금요일에 열린다"),
    ("집은", "우리 집에 가자", "회의는 금요일에 열린다"),
    ("Redis", "세션은 Redis에 저장된다", "회의는 금요일에 열린다"),
    ("ฐานข้อมูล", "เซิร์ฟเวอร์ฐานข้อมูลล่มเมื่อคืน", "ประชุมวันศุกร์"),
    ("サーバー", "サーバーを再起動した", "メンバーがコーヒーを買った"),
    ("数据库在哪里", "数据库已停止", "人数很多"),
    ("猫", "我的猫很胖", "数据库已停止"),
    ("does Ann prefer dark mode in 2031?", "Ann prefers dark mode", "The relay is full"),
    ("postgres backups in the last 100 days", "The postgres backup took 250 minutes", "The relay is full"),
    ("a hotel under 500", "The hotel is quiet", "The relay is full"),
    ("the sync on 2031-04-05 at 14:30", "The sync failed", "The relay is full"),
    ("a 250ms timeout", "The timeout is short", "The relay is full"),
    ("Will", "Will owns the pager", "It will rain"),
    ("will", "Will owns the pager", "Will you come?"),
    ("who in IT?", "IT approved the laptop", "It is full"),
    ("allergy", "Bea is allergic to nuts", "The relay is full"),
    ("null pointer", "checkout threw NullPointerException", "The relay is full"),
    ("NullPointerException", "a null pointer exception", "The relay is full"),
    ("2.7.1", "Staging runs v2.7.1", "Testing runs v2.7.10"),
    ("v2.7.1", "Staging runs 2.7.1", "Testing runs 2.7.10"),
    ("C++", "Billing is written in C++.", "The driver is written in C"),
    ("F#", "Billing is written in F#", "The driver is written in F"),
    ("2001:db8::1", "peer 2001:0DB8:0:0:0:0:0:1 was blocked", "peer 2001:db8::2 was allowed"),
    ("vector", "It holds a std::vector", "The relay is full"),
    ("4117", "export-4117 gave up", "export-4118 gave up"),
    ("job 4117 fails", "Job 4117 is slow", "Job 4118 fails"),
    ("18.2.0", "It needs node-v18.2.0", "It needs node-v18.2.1"),
    ("python", "It needs python3.12", "The relay is full"),
    ("xml", "XMLHttpRequest is blocked", "The relay is full"),
    ("calorie", "I count calories", "The relay is full"),
    ("policy", "The policies changed", "The police came"),
    ("db1.example.org", "It calls db1.example.org:5432", "It calls db2.example.org:5432"),
]


@pytest.mark.parametrize(("query", "wanted", "other"), CASES, ids=[ascii(case[0]) for case in CASES])
def test_a_query_finds_what_it_means_and_not_what_looks_alike(url, ledger, query, wanted, other):
    derive(ledger, prose("A", wanted), prose("B", other))
    with Memory.open(ledger.name, url=url) as memory:
        memory.observe_all({"text": text, "role": "user"} for text in (wanted, other))
    assert [(match.claim, match.is_passage) for match in ledger.search(query)] == [(wanted, True), (wanted, False)]


def test_no_date_or_quantity_empties_the_result(ledger):
    derive(ledger, fact("E", "backup_failed(nightly)"))
    phrases = (
        "14.03.2023, 14-Mar-2023, 3/14/2023, 2022-2023, 2022-23, mid-2023, Q3 2023, FY2023, 2023-Q3, 1h30m, the 1990s, "
    )
    phrases += "10-15 minutes, 100Mbps, 1.5GB, $1,200, 99.9%, 3rd, 9:30am, 120-day-old, of 500 users, 365 days"
    assert [each for each in phrases.split(", ") if not ledger.search(f"backup failed {each}")] == []


def test_a_date_finds_what_was_said_then_but_not_for_another_subject(url, ledger):
    with Memory.open(ledger.name, url=url) as memory:
        memory.observe("I went hiking.", role="user", at="2023-03-14T09:00Z")
        memory.observe("I stayed in.", role="user", at="2023-04-14T09:00Z", ref="diary.txt:297")
    asked = "What did I say on 14 March 2023?", "2023-03-14", "My blood type in March 2023?", "diary.txt:297"
    assert [[match.node_id for match in ledger.recall(query).matches] for query in asked] == [[1], [1], [], [2]]


def test_a_reference_finds_its_line(ledger):
    derive(ledger, *(fact(f"E{n}", f"up(h{n})", source_ref=f"logs/api.log:{n}") for n in (29, 297)))
    assert [match.claim for match in ledger.search("what does api.log:297 say?")] == ["up(h297)"]
    assert not ledger.search("log")


def test_a_search_reads_a_long_backlog_without_writing_and_without_waiting(url, ledger, session):
    derive(ledger, *(fact(f"E{n}", f"retried('J-{n}')") for n in range(1500)))
    with Memory.open(ledger.name, url=url) as memory:
        memory.observe("The café is retrying.", role="user")
    with session.transaction("reader", snapshot=True):
        assert [match.claim for match in recall.search(session, "has J-7 retried?", False, 1)] == [
            "The café is retrying."
        ]
        assert [match.claim for match in recall.search(session, "J-7", False, 5)] == ["retried('J-7')"]
        assert len(recall.search(session, "cafe", False, 5)) == 1
    indexer = Session(url, ledger.name)
    with indexer.transaction("reader"):
        assert indexer.call("reader", "ledger_client.index_words", 10, False) == [(10,)]
        assert len(ledger.search("J-7")) == 1
    indexer.close()


def test_an_erased_node_shows_no_words_of_another(ledger):
    first, second = derive(ledger, fact("A", "down(db1)"), fact("B", "down(db1)", "probe")).nodes.values()
    ledger.erase(first, reason="asked")
    ledger.retract(second, reason="wrong")
    assert [(match.node_id, match.claim) for match in ledger.search("db1", all=True)] == [(second, "down(db1)")]


def test_recall_is_measured_on_conversations_and_nothing_is_kept(cli, ledger, tmp_path):
    turns = [{"text": text, "role": "user"} for text in ("I keep bees.", "It rains.", "Honey is sweet.")]
    questions = [{"question": "Who keeps bees?", "turns": [0, 2]}, {"question": "Is it raining?", "turns": [1]}]
    file = tmp_path / "talk.jsonl"
    file.write_text(json.dumps({"turns": turns, "questions": questions}))
    assert (cli("eval", "recall", file)[0]["recall"], ledger.beliefs(all=True)) == (0.75, [])
    said = [{"speaker": "Ann", "dia_id": f"D1:{n}", "text": turn["text"]} for n, turn in enumerate(turns, 1)]
    asked = [{"question": "Who keeps bees?", "evidence": ["D1:1"], "category": category} for category in (4, 5)]
    sample = {"conversation": {"session_1_date_time": "1:56 pm on 8 May, 2023", "session_1": said}, "qa": asked}
    file.write_text(json.dumps([sample], indent=2))
    assert [cli("eval", "recall", file)[0][key] for key in ("questions", "recall")] == [1, 1]
    file.write_text(json.dumps({"turns": turns[:2], "questions": questions}))
    assert "line 1: questions[0].turns: there are only 2 turns" in cli.run("eval", "recall", file).stderr
