"""Records whose graphs are hard on a careless walk. Each has the input `E`, and its last step rests on all the rest."""

from records import fact, record, rule, step


def chain(depth):
    """Every step also cites the one rule."""
    steps = [step(f"D{n}", f"n({n})", f"D{n - 1}" if n > 1 else "E", "R") for n in range(1, depth + 1)]
    return record(fact("E", "n(0)"), rule("R", "n(?x) -> n(?x + 1)"), *steps)


def diamonds(count):
    """There are 2 ** count paths from the top to the input."""
    nodes = [
        fact("E", "top(0)"),
        rule("split", "top(?x) -> left(?x) and right(?x)"),
        rule("join", "left(?x) and right(?x) -> top(?x + 1)"),
    ]
    for n in range(count):
        below = f"T{n}" if n else "E"
        nodes += [step(f"{side}{n}", f"{side}({n})", below, "split") for side in ("left", "right")]
        nodes.append(step(f"T{n + 1}", f"top({n + 1})", f"left{n}", f"right{n}", "join"))
    return record(*nodes)


def running_total(length):
    """Every step adds one more root."""
    nodes = [fact("E", "total(0)"), rule("R", "total(?x) and tick(?x) -> total(?x + 1)")]
    for n in range(length):
        nodes += [
            fact(f"F{n}", f"tick({n})"),
            step(f"D{n + 1}", f"total({n + 1})", f"D{n}" if n else "E", f"F{n}", "R"),
        ]
    return record(*nodes)
