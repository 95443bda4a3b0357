"""Each format is read back, and holds hostile evidence as text."""

import html
import re

import networkx as nx
import pytest
from prov.model import ProvActivity, ProvAgent, ProvDerivation, ProvDocument, ProvEntity

from ledger import BadInput, Ledger
from ledger.audit.exports.export import export
from ledger.cli import output
from ledger.text import visible
from records import add_sources, derive, fact, prose, prose_step, step

HOSTILE = [
    '<script>alert("x")</script> &lt; ]]> <img src=x>',
    'a"]; n9 -> n8 [label="\\N\\',
    '"] --> x\nclick n1 call f() %%{init}%% `**b**` _i_ #35; $$x$$',
    "fa:fa-car direction LR www.example.com",
    "\x1b[2J\x1b]0;title\x07\r\x9b\u202e\uffff=1+1",
]
EDGES = {(str(n), "6") for n in range(1, 6)}


@pytest.fixture
def written(ledger):
    inputs = [prose(f"E{n}", text, excerpt=text) for n, text in enumerate(HOSTILE)]
    derive(ledger, *inputs, prose_step("D", "Something was logged", *(each["evidence_id"] for each in inputs)))
    ledger.retract(1, reason="wrong")

    def write(format):
        text = export(ledger._session, 6, format).content.decode()
        assert all(line == visible(line) for line in text.split("\n"))
        return text

    return write


def test_prov_reads_back_with_every_word(written):
    document = ProvDocument.deserialize(content=written("prov"), format="json")
    entities = list(document.get_records(ProvEntity))
    assert [str(entity.label) for entity in entities] == [*HOSTILE, "Something was logged"]
    assert entities[0].get_attribute("ledger:status") == {"retracted"}
    pairs = (each.args[:2] for each in document.get_records(ProvDerivation))
    assert {(used.localpart[5:], made.localpart[5:]) for made, used in pairs} == EDGES
    assert [len(list(document.get_records(kind))) for kind in (ProvActivity, ProvAgent)] == [1, 1]
    assert ProvDocument.deserialize(content=document.serialize(format="json"), format="json") == document


def test_graphml_reads_back(written):
    graph = nx.parse_graphml(written("graphml"))
    assert set(graph.edges) == EDGES
    assert [graph.nodes[str(n)]["excerpt"] for n in range(1, 6)] == list(map(visible, HOSTILE))
    assert (graph.nodes["6"]["status"], graph.nodes["6"]["epistemic_label"]) == ("undermined", "speculative")


def test_mermaid_holds_evidence_as_entities(written):
    text = written("mermaid")
    labels = [label.split("<br/>") for label in re.findall(r'^ +n\d[\[({]+"([^"]*)"[\])}]+$', text, re.MULTILINE)]
    assert [labels[0][0], labels[5][0]] == ["node 1, observed, retracted", "node 6, speculative, undermined"]
    for (_, claim, _), sent in zip(labels, HOSTILE, strict=False):
        assert not re.search(r"[<>&`*%$:\[\\]|direction |www\.|\b_", claim)
        assert re.sub(r"#(\d+);", lambda found: chr(int(found[1])), claim) == visible(sent)
    assert set(re.findall(r"n(\d) --> n(\d)", text)) == EDGES


def test_dot_holds_evidence_inside_its_strings(written):
    text, string = written("dot"), r'"((?:[^"\\]|\\.)*)"'
    assert set(re.findall(r"n(\d) -> n(\d)", re.sub(string, "", text))) == EDGES
    labels = re.findall(r"^ +n\d \[label=" + string, text, re.MULTILINE)
    assert len(labels) == 6
    assert labels[0].startswith("node 1, observed, retracted")
    for label, sent in zip(labels, HOSTILE, strict=False):
        assert visible(sent) in html.unescape(re.sub(r"\\(.)", lambda found: found[1].replace("n", " "), label))


def test_a_check_prints_evidence_as_text(written, cli):
    done = cli.run("check", "-", stdin=written("certificate"))
    assert done.returncode == 0
    assert "not supported: it was undermined" in done.stdout
    assert all(output.visible(text) in done.stdout for text in HOSTILE)
    assert "\x1b" not in done.stdout


def test_erased_nodes_show_no_words_in_any_format(ledger):
    derive(ledger, fact("K", "key(hunter2)", excerpt="hunter2"), step("J", "key(hunter2) or b", "K"))
    ledger.erase(1, reason="private")
    for format in ("prov", "mermaid", "dot", "graphml"):
        content = export(ledger._session, 2, format).content
        assert b"(erased)" in content
        assert b"retracted" in content
        assert b"hunter2" not in content
    with pytest.raises(BadInput, match="format: expected one of"):
        export(ledger._session, 2, "png")


def test_a_prov_identifier_means_one_thing_in_every_export(url, ledger):
    def named(opened, source):
        (node_id,) = derive(opened, fact("E", f"seen({source})", source=source)).nodes.values()
        document = ProvDocument.deserialize(content=opened.export(node_id, "prov").content.decode(), format="json")
        return {(each.identifier.uri, str(each.label)) for each in document.get_records((ProvAgent, ProvEntity))}

    found = named(ledger, "log") | named(ledger, "runbook")
    ledger.delete()
    with Ledger.open(url, name=ledger.name) as namesake:
        add_sources(namesake)
        found |= named(namesake, "runbook")
    assert len({uri for uri, _ in found}) == len(found) == 6
