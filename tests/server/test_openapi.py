"""The OpenAPI document is true. LEDGER_TEST_EXAMPLES makes schemathesis try more."""

import os
import subprocess

from harness import BIN
from records import derive, fact, rule, step

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_every_field_of_a_body_has_a_type(http):
    schemas = http().get("/openapi.json").json()["components"]["schemas"]
    fields = [(name, *each) for name, schema in schemas.items() for each in schema.get("properties", {}).items()]
    assert [name for name in schemas if "ledger__" in name] == []
    assert schemas["Step"]["required"] == ["node_id", "parent_node_ids", "transform_type"]
    assert [
        (name, field)
        for name, field, schema in fields
        if not all({"type", "$ref", "anyOf"} & choice.keys() for choice in schema.get("anyOf", [schema]))
    ] == []


def test_the_examples_work(http):
    writer = http("writer")
    schemas = writer.get("/openapi.json").json()["components"]["schemas"]
    assert writer.post("/v1/derivations", json=schemas["Record"]["examples"][0]).json()["status"] == "supported"
    assert writer.post("/v1/solve", json=schemas["Contract"]["examples"][0]).json()["status"] == "SAT"


def test_schemathesis_finds_no_server_error_and_no_reply_that_the_document_denies(service, ledger, tmp_path):
    derive(ledger, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"), step("D", "down(db1)", "E", "R"))
    token = service.token(ledger.name, "admin").token
    examples = os.environ.get("LEDGER_TEST_EXAMPLES")
    options = {
        "--header": f"Authorization: Bearer {token}",
        "--checks": CHECKS,
        "--phases": "examples,coverage,fuzzing" if examples else "examples,fuzzing",
        "--max-examples": examples or "4",
        "--seed": "1",
        "--exclude-method": "DELETE",
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [BIN / "schemathesis", "run", f"{service.url}/openapi.json", *(f"{k}={v}" for k, v in options.items())]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert ledger.check().ok
