import importlib.util
import json
import sys
from pathlib import Path

import pytest

from ledger.core.vocabulary import Failure
from ledger.errors import Unavailable
from ledger.prose.graders.entailment import Entailment, configured, decide
from ledger.prose.graders.entailment_model import Classifier, Scores
from ledger.prose.graders.entailment_words import new_words

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="the entailment extra is not installed")
STEP = ("job failed", ["job failed"])


@pytest.mark.parametrize(
    ("claim", "parent", "new"),
    [
        ("The key was rotated.", "Key rotation: done", []),
        ("It retries, then stops running.", "A retry stopped the run.", []),
        ("The classes were written.", "We wrote a class.", []),
        ("The worker crashed and lost data, lost it all.", "The worker crashed.", ["lost", "data"]),
        ("The host is unhealthy.", "The host is healthy.", ["unhealthy"]),
    ],
)
def test_a_word_is_new_if_no_parent_has_it_in_any_form(claim, parent, new):
    assert new_words(claim, [parent]) == new


@pytest.mark.parametrize(
    ("claim", "too_low", "enough"),
    [("The job failed.", 0.69, 0.7), ("The task failed.", 0.97, 0.98), ("The task crashed.", 0.98, 0.99)],
)
def test_new_words_ask_more_of_the_model(claim, too_low, enough):
    passed = [decide(claim, ["The job failed."], Scores(score, 0)).passed for score in (too_low, enough)]
    assert passed == [False, True]


def test_a_refusal_names_the_new_words_and_quotes_no_parent():
    found = decide("The task failed.", ["The payroll job failed."], Scores(0.97999, 0))
    assert found.failure is Failure.UNSUPPORTED_BRIDGE
    assert "0.979, and it needs 0.98. No parent has 'task'" in found.reason
    assert "payroll" not in found.reason


def test_the_setting_gives_one_verifier_and_loads_nothing(monkeypatch):
    monkeypatch.setenv("LEDGER_ENTAILMENT_MODEL", "")
    assert configured() is None
    monkeypatch.setenv("LEDGER_ENTAILMENT_MODEL", "/no/such/folder")
    assert configured() is configured()
    assert configured().judge([]) == []
    with pytest.raises(Unavailable, match="/no/such/folder: there is no such folder"):
        configured().judge([STEP])


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(Unavailable, match=r"belief-ledger\[entailment\]"):
        Entailment(MODEL).judge([STEP])


def tiny_model(folder, labels, favoured=0, head=True):
    """A real classifier in a folder, which always answers with its `favoured` label."""
    import torch
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "job", "failed", "."]
    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(words))
    BertTokenizer.from_pretrained(folder, model_max_length=16).save_pretrained(folder)
    sizes = {"hidden_size": 4, "intermediate_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    torch.manual_seed(0)
    model = BertForSequenceClassification(BertConfig(vocab_size=len(words), id2label=dict(enumerate(labels)), **sizes))
    model.classifier.bias.data[favoured] = 10
    (model if head else model.bert).save_pretrained(folder)
    return Entailment(str(folder))


@needs_torch
def test_labels_come_from_the_model_and_the_version_from_its_content(tmp_path):
    labels = ["CONTRADICTION", "NEUTRAL", "ENTAILMENT"]
    models = [
        tiny_model(tmp_path / "yes", labels, 2),
        tiny_model(tmp_path / "copy", labels, 2),
        tiny_model(tmp_path / "retrained", labels, 0),
        tiny_model(tmp_path / "relabelled", labels[::-1], 2),
        tiny_model(tmp_path / "binary", ["entailment", "not_entailment"], 0),
    ]
    assert [model.judge([STEP])[0].passed for model in models] == [True, True, False, False, True]
    assert models[0].version == models[1].version
    assert len({model.version for model in models}) == 4


@needs_torch
def test_a_step_that_cannot_be_read_whole_is_not_judged(tmp_path):
    parents = ["job " * 9, "job " * 10, "job " * 100_000, "job [SEP] failed", "job \u4e2d", "job \ud800", "job"]
    found = tiny_model(tmp_path, ["entailment", "neutral"]).judge([("job failed", [parent]) for parent in parents])
    assert [each.passed for each in found] == [True, None, None, None, None, None, True]


@needs_torch
def test_a_model_that_is_not_trained_for_entailment_is_refused(tmp_path):
    with pytest.raises(Unavailable, match="its labels are good, bad"):
        tiny_model(tmp_path / "sentiment", ["good", "bad"]).judge([STEP])
    with pytest.raises(Unavailable, match="no weights for classifier"):
        tiny_model(tmp_path / "headless", ["entailment", "neutral"], head=False).judge([STEP])


@needs_torch
def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(Unavailable, match="custom code"):
        Entailment(str(tmp_path)).judge([STEP])
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def real_model(monkeypatch):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(MODEL, "config.json")
    except OSError as error:
        pytest.skip(f"{MODEL} is neither cached nor within reach: {error}")
    monkeypatch.setenv("LEDGER_ENTAILMENT_MODEL", MODEL)


@needs_torch
def test_the_real_model_passes_what_follows_and_prints_nothing(real_model, capfd):
    rule = "Jobs that fail with a timeout are retried."
    found = configured().judge(
        [
            ("Job 7 is retried.", ["Job 7 failed with a timeout.", rule]),
            ("The request was refused by the gateway.", ["The gateway rejected the request."]),
            ("Job 7 is retried.", ["Job 7 failed with a timeout."]),
            ("Job 7 is not retried.", ["Job 7 failed with a timeout.", rule]),
            ("Job 7 failed.", ["Job 7 failed.", "The queue is long. " * 120, "That first report was wrong."]),
        ]
    )
    assert [(each.passed, each.failure) for each in found] == [
        (True, None),
        (True, None),
        (False, Failure.UNSUPPORTED_BRIDGE),
        (False, Failure.CONTRADICTION_BLINDNESS),
        (None, None),
    ]
    assert capfd.readouterr() == ("", "")


def test_a_revision_can_be_pinned(real_model):
    from huggingface_hub import try_to_load_from_cache

    commit = Path(try_to_load_from_cache(MODEL, "config.json")).parent.name
    assert Classifier(f"{MODEL}@{commit}").window == Classifier(MODEL).window
    with pytest.raises(Unavailable, match="cannot load"):
        Classifier(f"{MODEL}@{'0' * 40}")
