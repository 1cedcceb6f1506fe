"""Whether a claim's figures follow from its quotations."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from itertools import product

from loopwright.domain.research.figures.arithmetic import calculate, evaluate
from loopwright.domain.research.figures.notation import notation_of_claim
from loopwright.domain.research.figures.reading import Figure, figures_in
from loopwright.domain.research.figures.vocabulary import FALLS, ROUGHLY, SHARES
from loopwright.domain.text.strings import listing

UNIT_FACTORS = (1, 7, 12, 24, 30, 52, 60, 365, 720, 730, 1024, 3600, 8760)
_CONSTANTS = (*UNIT_FACTORS, *(10**power for power in (1, 2, 3, 4, 6, 8, 9)))
_LOTS = {Fraction(10**power) for power in (2, 3, 4, 6, 8, 9)}  # in which things are priced
_MOST_ROUNDED_AWAY = Decimal("0.05")  # as a share of the figure


def unsupported(claim: str, quotes: Sequence[str], known: str = "") -> list[str]:
    """The claim's figures that equal none in the quotations. A name's version may come from `known`."""
    claimed = figures_in(claim, notation_of_claim(claim))
    return _written(lacking(claimed, with_falls(_quoted(quotes), claim), known))


def with_falls(quoted: list[Figure], claim: str) -> list[Figure]:
    """A claim may put a minus sign into words: "50% off" and "a fall of 50%" both state -50%."""
    negative = [figure for figure in quoted if figure.values and max(figure.values) < 0]
    return quoted + [figure.negated() for figure in negative] if FALLS.search(claim) else quoted


def lacking(claimed: list[Figure], quoted: list[Figure], known: str) -> list[Figure]:
    return _unsupported(claimed, quoted, figures_in(known)) if claimed else []


def derivation_fault(
    claim: str, formula: str, input_quotes: Sequence[str], known: str = "", language: str = ""
) -> str | None:
    """What is wrong with a computed figure, in words for the model that computed it."""
    try:
        result, operands = calculate(formula)
    except ValueError as error:
        return str(error)
    claimed = figures_in(claim, notation_of_claim(claim, language))
    quoted, given = _quoted(input_quotes), figures_in(known)
    lots = _operands(quoted) & _LOTS
    inputs = _operands(quoted, lots)
    allowed = inputs | _operands(given, lots) | set(_CONSTANTS)
    if strangers := [text for text, value in operands.items() if value not in allowed]:
        return (
            f"No input's quotation gives {listing(strangers)}. Besides quoted numbers, a formula may use "
            f"only powers of ten and {', '.join(map(str, UNIT_FACTORS))}. Write 5 million as 5000000."
        )
    if inputs.isdisjoint(operands.values()):
        return "The formula uses no figure from the inputs' quotations. Compute the result from those."
    units = SHARES.union(*(figure.units for figure in (*quoted, *given)))
    results = [result, abs(result)] if FALLS.search(claim) else [result]
    stating = {each for each in claimed for value in results if _states(each, value)}
    others = [each for each in claimed if each not in stating or (each.units and not each.units & units)]
    if len(others) == len(claimed):
        return (
            f"The formula gives {evaluate(formula)}, which the claim does not state. "
            "State it, correctly rounded and with its sign and the inputs' currency, or correct the formula."
        )
    used = [Figure(text, frozenset({Decimal(text)}), text) for text in operands]
    used += (figure for figure in given if not _operands([figure], lots).isdisjoint(operands.values()))
    if extra := _written(_unsupported(others, with_falls(quoted, claim) + used, given)):
        return f"The claim also states {listing(extra)}, which no input's quotation gives. Leave that out."
    return None


def restates(figure: Figure, statement: str, claim: str, formula: str, language: str = "") -> bool:
    """Whether a statement's figure is the result of a derived claim, rounded to another place."""
    result, _ = calculate(formula)
    values = _values(figure)
    if ROUGHLY.search(statement):
        figure = replace(figure, readings=frozenset(value.normalize() for value in values), usual=None)

    def is_alike(stated: Figure) -> bool:
        same_unit = figure.units & stated.units if figure.units else not stated.units & SHARES
        pairs = product(values, _values(stated))
        return bool(same_unit) and all(abs(new - old) <= abs(old) * _MOST_ROUNDED_AWAY for new, old in pairs)

    return any(
        _states(stated, exact) and _states(figure, exact) and is_alike(stated)
        for stated in figures_in(claim, notation_of_claim(claim, language))
        for exact in (result, abs(result))
    )


def _quoted(quotes: Sequence[str]) -> list[Figure]:
    return [figure for quote in quotes for figure in figures_in(quote)]


def _unsupported(claimed: list[Figure], quoted: list[Figure], given: list[Figure]) -> list[Figure]:
    versions = {(figure.name, figure.spelling) for figure in given if figure.name}
    distinct = set(quoted)
    return [
        figure
        for figure in dict.fromkeys(claimed)
        if figure.needs_support
        and (figure.name, figure.spelling) not in versions
        and not any(map(figure.follows_from, distinct))
    ]


def _written(figures: list[Figure]) -> list[str]:
    return list(dict.fromkeys(figure.written for figure in figures))


def _operands(figures: list[Figure], lots: Collection[Fraction] = ()) -> set[Fraction]:
    """20% may enter a formula as 20 or as 0.2. At a price per million, 200 million may enter as 200."""

    def divisors(figure: Figure) -> list[Fraction | int]:
        if "%" in figure.units:
            return [1, 100]
        return [1] if figure.units else [1, *lots]

    return {
        abs(Fraction(value)) / divisor
        for figure in figures
        for value in figure.values
        for divisor in divisors(figure)
    }


def _states(figure: Figure, result: Fraction) -> bool:
    shown_as = (result, result * 100) if figure.units & {"%", "points"} else (result,)

    def is_rounded(value: Decimal) -> bool:
        half_a_step = Fraction(10) ** int(value.as_tuple().exponent) / 2
        return any(abs(Fraction(value) - exact) <= half_a_step for exact in shown_as)

    values = _values(figure)
    return figure.needs_support and bool(values) and all(map(is_rounded, values))


def _values(figure: Figure) -> list[Decimal]:
    return figure.values if figure.usual is None else [figure.usual]
