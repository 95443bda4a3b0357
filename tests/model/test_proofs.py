"""`why` takes a short cut for nodes that are supported by exact checks alone. It must never show."""

from contextlib import closing

from harness import not_on_citus
from model.machine import run_histories
from model.product import Product

REMARKS = """
    SELECT n.node_id, ledger_private.remarks_on(l.ledger_id, n.node_id)
    FROM ledger_private.ledgers l JOIN ledger_private.nodes n USING (ledger_id) WHERE l.name = %s
"""


class Explained(Product):
    seen = frozenset()

    def nodes(self):
        self._sql.execute("SET search_path = ledger_private")
        for node_id, remarks in self._sql.execute(REMARKS, [self.ledger.name]).fetchall():
            node = self.ledger.why(node_id).nodes[0]
            if node.status == "supported":
                assert [node.reason, node.grader_tier, list(node.rival_ids)] == remarks
                self.seen |= {node.grader_tier}
        return super().nodes()


@not_on_citus("a private function runs only within a forwarded call")
def test_a_supported_node_has_the_remarks_that_the_long_way_finds(url, tmp_path):
    with closing(Explained(url, tmp_path)) as product:
        run_histories(product, 6, 1)
    assert product.seen >= {None, "exact"}
