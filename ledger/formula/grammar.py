"""Reads text as one expression. Nothing here recurses, and what it returns is shallow enough for code that does."""

from dataclasses import replace

from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from ledger import limits
from ledger.formula.expression import Expression, Kind, malformed
from ledger.formula.tokens import tokens
from ledger.formula.values import KEYWORDS, cite

_GRAMMAR = """
?start:       implication | start IFF implication                 -> infix
?implication: disjunction | disjunction IMPLIES implication       -> infix
?disjunction: conjunction | disjunction OR conjunction            -> infix
?conjunction: unary       | conjunction AND unary                 -> infix
?unary:       comparison  | NOT unary                             -> prefix
                          | QUANTIFIER binder unary               -> prefix
?comparison:  sum         | sum COMPARE sum                       -> infix
?sum:         product     | sum (PLUS | MINUS) product            -> infix
?product:     primary     | product TIMES primary                 -> infix

?primary: _OPEN start _CLOSE
        | (NAME | BUILTIN) _OPEN (start (_COMMA start)*)? _CLOSE                  -> call
        | (NAME | VARIABLE | WILDCARD | QUOTED | NUMBER | DURATION | TIME)        -> leaf
        | MINUS (NUMBER | DURATION)                                               -> negative

binder: (NAME | VARIABLE) -> leaf

%declare IFF IMPLIES OR AND NOT QUANTIFIER COMPARE PLUS MINUS TIMES BUILTIN _OPEN _CLOSE _COMMA
%declare NAME VARIABLE WILDCARD QUOTED NUMBER DURATION TIME
"""
_TOO_DEEP = f"a formula has at most {limits.FORMULA_DEPTH} levels of nesting"


@v_args(inline=True)
class _Reductions(Transformer[Token, Expression]):
    def leaf(self, token: Token) -> Expression:
        return Expression(Kind[token.type], token.value, _column(token))

    def negative(self, minus: Token, token: Token) -> Expression:
        return Expression(Kind[token.type], f"-{token}", _column(minus))

    def call(self, name: Token, *args: Expression) -> Expression:
        depth = 1 + max((arg.depth for arg in args), default=0)
        return _shallow(Expression(Kind.CALL, name.value, _column(name), args, depth))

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
_PARSER = Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Reductions())


def read(text: str) -> Expression:
    parser = _PARSER.parse_interactive("")
    unclosed = 0
    try:
        for token in tokens(text):
            parser.feed_token(token)
            unclosed += (token.type == "_OPEN") - (token.type == "_CLOSE")
            if unclosed > limits.FORMULA_DEPTH:
                raise malformed(_column(token), _TOO_DEEP)
        expression: Expression = parser.feed_token(Token("$END", "", column=len(text) + 1))
    except UnexpectedToken as error:
        raise malformed(_column(error.token), _unexpected(error.token, error.expected, unclosed)) from None
    return expression


def _shallow(expression: Expression) -> Expression:
    if expression.depth > limits.FORMULA_DEPTH:
        raise malformed(expression.column, _TOO_DEEP)
    return expression


def _column(token: Token) -> int:
    assert token.column is not None
    return token.column


def _unexpected(token: Token, expected: set[str], unclosed: int) -> str:
    found = "the end" if token.type == "$END" else cite(token.value)
    if "QUOTED" in expected:
        wanted = "a formula or a term" if "NOT" in expected else "a term"
        if token.value in KEYWORDS:
            found += ", a keyword that needs quotes to be text"
    elif "VARIABLE" in expected:
        wanted = "a variable after the quantifier"
    elif "NUMBER" in expected:
        wanted = "a number or a duration after the minus sign"
    elif expected == {"_OPEN"}:
        wanted = "'(' after at_least or absent, keywords that need quotes to be text"
    elif token.type == "COMPARE":
        return "comparisons do not chain: join them with 'and'"
    elif token.type == "_COMMA" and unclosed:
        wanted = "an operator or ')'"
    else:
        wanted = "an operator, ',' or ')'" if unclosed else "an operator or the end"
    return f"expected {wanted}, found {found}"
