"""Reads text as one expression. Nothing here recurses, and what it returns is shallow enough for code that does."""

from dataclasses import replace

from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from ledger import limits
from ledger.core.formula.expression import TOO_DEEP, Expression, FormulaError, Kind
from ledger.core.formula.tokens import tokens
from ledger.core.formula.values import KEYWORDS, cite

_GRAMMAR = """
?start:       implication | start IFF implication                 -> infix
?implication: disjunction | disjunction IMPLIES implication       -> infix
?disjunction: conjunction | disjunction OR conjunction            -> infix
?conjunction: unary       | conjunction AND unary                 -> infix
?unary:       comparison  | NOT unary                             -> prefix
                          | QUANTIFIER binder unary               -> prefix
                          | QUANTIFIER bound (_COMMA bound)* unary -> bounded
?comparison:  sum         | sum COMPARE sum                       -> infix
                          | sum IN domain                         -> infix
                          | sum NOT_IN domain                     -> outside
?sum:         product     | sum (PLUS | MINUS) product            -> infix
?product:     primary     | product TIMES primary                 -> infix

?primary: _OPEN start _CLOSE
        | (NAME | BUILTIN) _OPEN (start (_COMMA start)*)? _CLOSE                  -> call
        | (NAME | BUILTIN) _OPEN start (_COMMA start)* _COLON start _CLOSE        -> over
        | listed
        | (NAME | VARIABLE | WILDCARD | QUOTED | NUMBER | DURATION | TIME)        -> leaf
        | MINUS (NUMBER | DURATION)                                               -> negative

binder:  (NAME | VARIABLE) -> leaf
bound:   binder IN domain  -> infix
?domain: listed | NAME -> leaf
                | end _DOTS end -> span
listed:  BRACE (start (_COMMA start)*)? _UNBRACE
end:     NUMBER -> leaf
       | MINUS NUMBER -> negative

%declare IFF IMPLIES OR AND NOT QUANTIFIER COMPARE PLUS MINUS TIMES BUILTIN _OPEN _CLOSE _COMMA
%declare NAME VARIABLE WILDCARD QUOTED NUMBER DURATION TIME IN NOT_IN BRACE _UNBRACE _DOTS _COLON
"""
_CLOSERS = {"_OPEN": ")", "BRACE": "}"}


@v_args(inline=True)
class _Reductions(Transformer[Token, Expression]):
    def leaf(self, token: Token) -> Expression:
        return Expression(Kind[token.type], token.value, _column(token))

    def negative(self, minus: Token, token: Token) -> Expression:
        return Expression(Kind[token.type], f"-{token}", _column(minus))

    def call(self, name: Token, *args: Expression) -> Expression:
        # Braces around a call's arguments are no node of the tree.
        depth = 1 + max((arg.depth - (arg.kind is Kind.SET) for arg in args), default=0)
        return _shallow(Expression(Kind.CALL, name.value, _column(name), args, depth))

    def over(self, name: Token, *args: Expression) -> Expression:
        # Each binder is a level of the tree, and its `in` is none.
        *heads, body = args
        depth = max(len(heads) + body.depth, *(head.depth + (head.operator != "in") for head in heads))
        return _shallow(Expression(Kind.OVER, name.value, _column(name), args, depth))

    def listed(self, brace: Token, *members: Expression) -> Expression:
        depth = 1 + max((member.depth for member in members), default=0)
        return _shallow(Expression(Kind.SET, "{...}", _column(brace), members, depth))

    def span(self, low: Expression, high: Expression) -> Expression:
        return Expression(Kind.RANGE, f"{low.text}..{high.text}", low.column, (low, high), 2)

    def outside(self, term: Expression, operator: Token, domain: Expression) -> Expression:
        return self.prefix(operator, self.infix(term, operator.update(value="in"), domain))

    def bounded(self, quantifier: Token, *parts: Expression) -> Expression:
        *bounds, body = parts
        joint = quantifier.update(value="->" if quantifier == "forall" else "and")
        for bound in reversed(bounds):
            body = self.prefix(quantifier, bound.operands[0], self.infix(bound, joint, body))
        return body

    def prefix(self, operator: Token, *operands: Expression) -> Expression:
        return _shallow(Expression(Kind.OPERATION, operator.value, _column(operator), operands, 1 + operands[-1].depth))

    def infix(self, left: Expression, operator: Token, right: Expression) -> Expression:
        operands: tuple[Expression, ...] = ()
        depth = 0
        for side in (left, right):
            merges = operator.value in ("and", "or") and side.operator == operator.value
            operands += side.operands if merges else (side,)
            depth = max(depth, side.depth if merges else side.depth + 1)
        operation = Expression(Kind.OPERATION, operator.value, _column(operator), operands, depth)
        if operation.is_aggregate:  # The `=` and the call are a single node of the tree.
            operation = replace(operation, depth=max(left.depth + 1, right.depth))
        return _shallow(operation)


# Threads share only these tables: each parse has a stack of its own.
_PARSER = Lark(_GRAMMAR, parser="lalr", lexer="basic", start=["start", "domain"], transformer=_Reductions())


def read(text: str, start: str) -> Expression:
    parser = _PARSER.parse_interactive("", start)
    unclosed: list[str] = []
    try:
        for token in tokens(text):
            parser.feed_token(token)
            if token.type in _CLOSERS:
                unclosed.append(_CLOSERS[token.type])
            elif token.type in ("_CLOSE", "_UNBRACE"):
                unclosed.pop()
            if len(unclosed) > limits.FORMULA_DEPTH:
                raise FormulaError(_column(token), TOO_DEEP)
        expression: Expression = parser.feed_token(Token("$END", "", column=len(text) + 1))
    except UnexpectedToken as error:
        raise FormulaError(_column(error.token), _unexpected(error.token, error.expected, unclosed)) from None
    return expression


def _shallow(expression: Expression) -> Expression:
    if expression.depth > limits.FORMULA_DEPTH:
        raise FormulaError(expression.column, TOO_DEEP)
    return expression


def _column(token: Token) -> int:
    assert token.column is not None
    return token.column


def _unexpected(token: Token, expected: set[str], unclosed: list[str]) -> str:
    found = "the end" if token.type == "$END" else cite(token.value)
    if token.type in ("_COLON", "_DOTS"):
        return f"{found} cannot stand here: if it is part of a text, put that text in quotes"
    if "QUOTED" in expected:
        wanted = "a formula or a term" if "NOT" in expected else "a term"
        if token.value in KEYWORDS:
            found += ", a keyword that needs quotes to be text"
    elif "VARIABLE" in expected:
        wanted = "a variable after the quantifier"
    elif "BRACE" in expected:
        wanted = "a set, such as {a, b} or 1..7"
    elif "DURATION" in expected:
        wanted = "a number or a duration after the minus sign"
    elif "NUMBER" in expected or expected == {"_DOTS"}:
        wanted = "a range of whole numbers, such as 1..7"
    elif token == "in" or expected == {"IN"}:
        wanted = "'in' and then a set, such as {a, b} or 1..7"
    elif expected == {"_OPEN"}:
        wanted = "'(' after at_least or absent, keywords that need quotes to be text"
    elif token.type in ("COMPARE", "IN", "NOT_IN"):
        return "comparisons do not chain: join them with 'and'"
    elif token.type == "_COMMA" and unclosed:
        wanted = f"an operator or '{unclosed[-1]}'"
    else:
        wanted = f"an operator, ',' or '{unclosed[-1]}'" if unclosed else "an operator or the end"
    return f"expected {wanted}, found {found}"
