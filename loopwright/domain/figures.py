"""The figures in a text, by value, and whether a claim's figures follow from its quotations."""

import ast
import operator
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from itertools import product
from math import prod
from typing import NamedTuple

from loopwright.domain.text import listing

# Typography

# A letter of a script that puts spaces between words, or a mark on one.
LETTER = r"[A-Za-zÀ-ÖØ-öø-ʯ\u0300-\u065f\u066e-\u06d3\u0900-\u0963\u0970-\u0dff\u10a0-\u10ff\u1e00-\u1fff]"
_INVISIBLE = re.compile(r"\xad\s*|[\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]")
_KEPT = "²³¹⁰-₟¼-¾⅐-⅟①-⓿™´ºª″"  # NFKC would make 102 of 10², and AcmeTM of Acme™
_FOLDABLE = re.compile(rf"[^{_KEPT}]{{1,500}}[^\s{_KEPT}]{{0,100}}")  # NFKC is quadratic in piled-up accents
_LOOKALIKES = {"'": "‘’‚‛‹›′ʼ´`", '"': "“”„‟«»″「」『』〝〞", "-": "‐‒–—―−⸺"}
_ASCII = {ord(each): mark for mark, lookalikes in _LOOKALIKES.items() for each in lookalikes}


def legible(text: str) -> str:
    """Without invisible characters, ligatures or differences of width."""
    return _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), _INVISIBLE.sub("", text))


def plain(text: str) -> str:
    """With ASCII quotes and dashes, and every character where it was."""
    return text.translate(_ASCII)


# Vocabulary


def _meanings(spellings: dict[str, str]) -> dict[str, str]:
    return {word.replace("_", " "): meaning for meaning, words in spellings.items() for word in words.split()}


def _numbered(words: str, start: int, step: int = 1) -> dict[str, int]:
    return {word: start + step * at for at, same in enumerate(words.split()) for word in same.split("/")}


def _any(words: Iterable[str]) -> str:
    """Matches one of the words, and never the mere start of a longer one."""
    longest_first = sorted(words, key=len, reverse=True)
    whole = (re.escape(word) + "(?![a-zà-ÿ])" * word[-1].islower() for word in longest_first)
    return f"(?ai:{'|'.join(whole)})"


_ONES = _numbered("zero one two three four five six seven eight nine", 0)
_TEENS = _numbered("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 10)
_TENS = _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
_SMALL = _ONES | _TEENS | _TENS
_CHINESE_DIGITS = _numbered("零/〇 一 二/两/兩 三 四 五 六 七 八 九", 0)
_MONTHS = _numbered(
    "january/jan/januar/janvier/enero february/feb/februar/février/febrero march/mar/märz/mars/marzo "
    "april/apr/avril/abril may/mai/mayo june/jun/juni/juin/junio july/jul/juli/juillet/julio "
    "august/aug/août/agosto september/sep/sept/septembre/septiembre october/oct/oktober/octobre/octubre "
    "november/nov/novembre/noviembre december/dec/dezember/décembre/diciembre",
    1,
)
# A Decimal keeps its exponent, so "1.2 million" also says how far it was rounded.
_SCALES = _meanings(
    {
        "10": "十",
        "12": "dozen",
        "100": "hundred 百",
        "1e3": "thousand tausend tsd mille mil 千",
        "1e4": "万 萬",
        "1e5": "lakh lakhs",
        "1e6": "million millions millionen millón millones mio mn mln",
        "1e7": "crore crores",
        "1e8": "亿 億",
        "1e9": "billion billions milliard milliards milliarde milliarden mrd md mds bn bln",
        "1e12": "trillion trillions billionen billón billones tn 兆",
    }
)
_SCALE_LETTERS = _meanings({"1e3": "k", "1e6": "m mm", "1e9": "b", "1e12": "t"})
_UNITS = _meanings(
    {
        "%": "% percent per_cent pct prozent pour_cent por_ciento 百分之",
        "points": "percentage_point percentage_points pp prozentpunkte 个百分点 個百分點",
        "‰": "‰",
        "USD": "$ us$ usd dollar dollars us_dollars us-dollar dólares 美元 美金 ドル",
        "EUR": "€ eur euro euros 欧元 歐元 ユーロ",
        "GBP": "£ gbp pounds_sterling 英镑",
        "CNY": "cny rmb yuan 元 人民币",
        "JPY": "jpy yen 円 日元",
        "CNY JPY": "¥",
        "INR": "₹ inr rs rs. rupees",
        "KRW": "₩ krw 원 韩元",
        "CHF": "chf franken",
        "CAD": "c$ ca$ cad canadian_dollars 加元",
        "AUD": "a$ au$ aud australian_dollars 澳元",
        "HKD": "hk$ hkd 港元 港币",
        "BRL": "r$ brl",
    }
)
_SHARES = frozenset({"%", "points", "‰"})
_ENGLISH = re.compile(
    r"(?i)\b(?:the|of|and|are|were|had|have|with|for|from|to|by|at|it|about|over|only|is|has)\b"
)
_CONTINENTAL = re.compile(
    r"(?i)\b(?:der|das|und|ist|von|für|mit|hat|rund|auf|les?|des|une|el|los|las|del|por|que|het|di)\b|[а-я]"
)
_ALSO_DECIMAL_POINT = re.compile(r"[$£]\d|[ぁ-ヿ一-鿿가-힣]")
_MEASURE_WORD = re.compile(" ?[个個家名人位款种種项項次倍年天台条件岁]")

# Grammar

_PLACE = "(?:[十百千万萬亿億兆](?![米克瓦卡赫帕]|分[点點之比]|字节))"  # 千米 is a kilometre
_CHINESE_DIGIT = f"[{''.join(_CHINESE_DIGITS)}]"
CHINESE_NUMERAL = f"[{''.join(_CHINESE_DIGITS)}十百千万萬亿億]"
_SCALE = _any(word for word in _SCALES if word[0].islower())
MAGNITUDE = f"(?:[%‰]|{_SCALE}|{_PLACE})"
MINUS = r"(?<![\d%)€万萬亿億千百元年-])-"  # after these, a dash marks a range
_DIGITS = (
    r"(?:\d{1,3}(?:[ ']\d{3}(?!\d))++(?:[.,]\d++)?|\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
    r"(?:[eE][-+]?\d++|[²³¹⁰-⁻¼-¾⅐-⅞]++)?+"
)
_BELOW_100 = f"(?:{_any(_TENS)}(?:[- ]{_any(_ONES)})?|{_any(_ONES | _TEENS)})"
_AND = f"(?:(?<=hundred) and(?! {_BELOW_100} hundred))?"
_IN_WORDS = (
    rf"\b(?:[Hh]alf a(?= {_SCALE})|{_BELOW_100}|{_SCALE})(?:[- ]{_SCALE}(?:{_AND} {_BELOW_100})?){{0,6}}"
)
_HAN = f"{_CHINESE_DIGIT}++(?:点{_CHINESE_DIGIT}++)?"
_IN_CHINESE = (
    f"(?![多余])(?:(?:{_DIGITS} ?|{_HAN})?[多余]?{_PLACE}){{1,12}}"
    r"(?:(?!(?<!十)[一两]\w)" + _HAN + r"|\d{1,4}(?![\d.,%年]))?"  # 5万一年 is 50,000 a year
    f"|{_HAN}"
)
_PREFIX = _any(word for word in _UNITS if re.fullmatch(r".*[$€£¥₹₩之]|[a-z]{3}|rs\.?|人民币", word))
_NUMBER = re.compile(
    r"(?:(?<![A-Za-z\d])(?<!\d\.)|(?=[$€£¥一-鿿]))"  # digits inside a name are no figure
    rf"(?P<sign>{MINUS}|[Mm]inus |负|零下)?(?:(?P<prefix>{_PREFIX}) ?(?P<late_sign>-)?|[vV](?=\d)|FY)?"
    rf"(?P<numeral>(?P<chinese>{_IN_CHINESE})|(?P<words>{_IN_WORDS})|{_DIGITS}(?:[- ]?{_SCALE}){{0,3}})"
    r"(?:(?<=\d)(?P<letter> ?(?i:mm|[kmbt]))(?![A-Za-z²³]|/s\b))?"
    rf"(?:\+?(?:\.? (?:de |d')?|[-多余])?(?P<suffix>{_any(_UNITS)})(?!(?<=[$€£¥])\d))?"
)
_TERM = re.compile(f"{_DIGITS}|{_HAN}|[Hh]alf|{_any([*_SMALL, *_SCALES])}")
_RANGE = re.compile(r" ?(?:(?P<dash>[-~〜])|到|至|to|and|or|bis|und|à|et|a|y) ?")
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_NAME_AFTER = re.compile(r"(?:G|D|FA|[A-Z][a-z]{4,})(?![A-Za-z])")  # 5G, 3D, 1Password
_NAME_BEFORE = re.compile(r"(?:[A-Za-z][A-Za-z+#.]*[- ]?|[一-鿿]{2} ?)\Z")
_NEXT_ROW = re.compile(r"(?<=\d)[ \r]*+[\n\t]\s*+(?=[\d-])")  # only a space groups thousands
_LIST_COMMA = re.compile(r"，(?<=[0-9]，)(?![0-9]{3}(?![0-9]))")

_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_DAYS = rf"(?P<day>{_DAY})(?:st|nd|rd|th|er)?(?: ?- ?(?P<last>{_DAY})(?:st|nd|rd|th)?)?"
_MONTH = r"(?:1[0-2]|0?[1-9])(?!\d)"
_NAMED_MONTH = rf"\b(?!may)(?P<month>{_any(_MONTHS)})"
_OF_YEAR = rf"(?:\.?,? (?:de |of )?(?P<year>{_YEAR})(?!\d))"
_HAN_COUNT = "[一二三四五六七八九十]{1,3}"
_DATES = [
    re.compile(rf"(?<![\dA-Za-z$€£¥])(?<!\d[.,]){form}")
    for form in (
        rf"(?P<year>{_YEAR})(?P<mark>[-/.])(?P<month>{_MONTH})(?P=mark)(?P<day>{_DAY})",
        rf"(?P<day>{_DAY})\. ?(?P<month>{_MONTH})\. ?(?P<year>{_YEAR})(?!\d)",
        rf"(?P<day>{_DAY})(?P<either_order>[-/])(?P<month>{_DAY})[-/](?P<year>{_YEAR})(?!\d)",
        rf"(?P<year>{_YEAR})-(?P<month>0[1-9]|1[0-2])(?![\d-])",
        rf"(?:(?P<year>{_YEAR}|[〇零一二三四五六七八九]{{4}}) ?[年년] ?)?"
        rf"(?P<month>{_MONTH}|{_HAN_COUNT}) ?[月월](?: ?(?P<day>{_DAY}|{_HAN_COUNT}) ?[日号號일])?",
        rf"{_DAYS}\.? (?:of |de )?{_NAMED_MONTH}{_OF_YEAR}?",
        rf"{_NAMED_MONTH}\.? {_DAYS}(?![.,]\d| ?{MAGNITUDE}){_OF_YEAR}?",
        rf"{_NAMED_MONTH}{_OF_YEAR}?",
    )
]

# Reading

LONGEST_NUMBER = 24


class _Date(NamedTuple):
    year: int | None
    month: int
    day: int | None


_Reading = Decimal | _Date | str  # text, for a version and for whatever else has no plain value


@dataclass(frozen=True)
class _Figure:
    written: str
    readings: frozenset[_Reading]  # several if the spelling is ambiguous
    spelling: str
    units: frozenset[str] = frozenset()  # several if the symbol is shared
    scale: Decimal = Decimal(1)
    needs_support: bool = True  # false for what may be a mere turn of phrase
    name: str = ""  # the word before it, if it may be that thing's version

    @property
    def values(self) -> list[Decimal]:
        return [reading for reading in self.readings if isinstance(reading, Decimal)]

    def follows_from(self, quoted: "_Figure") -> bool:
        same_unit = self.units & quoted.units if self.units else not quoted.units & _SHARES
        certain = len(self.readings | quoted.readings) == 1 or self.spelling == quoted.spelling
        return bool(same_unit and certain and self.readings & quoted.readings)


def _figures(text: str) -> list[_Figure]:
    text = plain(legible(_LIST_COMMA.sub(", ", text)))
    text = " ".join(_NEXT_ROW.sub(" ; ", text).split())
    decimal_marks = _decimal_marks(text)
    dates: list[_Figure] = []
    for form in _DATES:
        dates += (date for match in form.finditer(text) for date in _dates(match))
        text = form.sub(";", text)
    matches = list(_NUMBER.finditer(text))
    numbers = [_number(match, decimal_marks) for match in matches]
    for at in range(1, len(matches)):
        low, high = numbers[at - 1], numbers[at]
        if low and high and (link := _RANGE.fullmatch(text, matches[at - 1].end(), matches[at].start())):
            numbers[at - 1 : at + 1] = _range(low, high, by_dash=bool(link["dash"]))
    return [*filter(None, numbers), *dates]


def _decimal_marks(text: str) -> str:
    """What 1,234 means depends on the language. Where the text does not show it, both marks are possible."""
    point = bool(_ENGLISH.search(text) or _ALSO_DECIMAL_POINT.search(text))
    comma = bool(_CONTINENTAL.search(text))
    return ".," if point == comma else "." if point else ","


def _dates(match: re.Match[str]) -> Iterator[_Figure]:
    """The date, and then all that it implies: 5 March 2026 is also in March, and in 2026."""
    parts = match.groupdict()
    year, month, day, last = (_date_part(parts.get(name)) for name in ("year", "month", "day", "last"))
    orders = [(month, day), (day, month)] if parts.get("either_order") else [(month, day)]
    for last_day, with_year, with_day in product({None, last}, (year, None), (True, False)):
        readings = (
            _Date(with_year, m, (last_day or d) if with_day else None) for m, d in orders if m and m <= 12
        )
        whole = with_year == year and with_day and match[0].lower() not in _MONTHS  # April may be a person
        if possible := frozenset(readings):
            yield _Figure(match[0], possible, match[0], needs_support=whole)
    if year:
        yield _Figure(match[0], frozenset({Decimal(year)}), str(year), needs_support=False)


def _date_part(text: str | None) -> int | None:
    return (_MONTHS.get(text.lower()) or int(max(_values(text, ".")))) if text else None


def _number(match: re.Match[str], decimal_marks: str) -> _Figure | None:
    numeral, letter = match["numeral"], match["letter"] or ""
    units = frozenset(_UNITS.get((match["suffix"] or match["prefix"] or "").lower(), "").split())
    is_figure = True if units else _is_figure(match)
    if is_figure is None:
        return None
    sign = -1 if match["sign"] or match["late_sign"] else 1
    factors = _letter_factors(letter, is_money=bool(units - _SHARES))
    values = {sign * value * factor for value in _values(numeral, decimal_marks) for factor in factors}
    spelling = "-" * (sign < 0) + (numeral + letter).replace(" ", "")
    readings: set[_Reading] = set(values) or {spelling}
    if not units and re.fullmatch(r"\d+\.\d0", spelling):  # version 3.10 is not version 3.1
        readings.add(spelling)
    scales = (Decimal(_SCALES[term]) for term in _TERM.findall(numeral.lower())[1:] if term in _SCALES)
    scale = max(factors) * prod(scales)
    name = "" if units or scale > 1 else _name(match)
    return _Figure(match[0], frozenset(readings), spelling, units, scale, is_figure, name)


def _is_figure(match: re.Match[str]) -> bool | None:
    """False for what may be a figure or a turn of phrase, and None for what is surely no figure."""
    text, numeral, (start, end) = match.string, match["numeral"], match.span()
    before = text[max(0, start - 2) : start]
    if match["words"]:
        return numeral.lower() not in ("one", "zero", *_SCALES) or (
            before.lower() == "a " and numeral in _SCALES
        )
    if numeral[0] in _SCALES and numeral[0] != "十":  # 百万 is a million; 百度 and 万一 are words
        return False if len(numeral) > 1 and numeral[1] in _SCALES else None
    if numeral[0] in _CHINESE_DIGITS or numeral == "十":
        if len(numeral) > 3 or re.search(_PLACE, numeral[1:]):
            return True
        return numeral != "一" and not before.endswith("第") if _MEASURE_WORD.match(text, end) else None
    return not (numeral.isdigit() and (re.fullmatch("[A-Z]-", before) or _NAME_AFTER.match(text, end)))


def _name(match: re.Match[str]) -> str:
    word = _NAME_BEFORE.search(match.string, max(0, match.start() - 30), match.start())
    if not word or _ENGLISH.match(word[0]) or _MEASURE_WORD.match(match.string, match.end()):
        return ""
    return word[0].strip("- ").lower() if "." in match[0] or not word[0].islower() else ""


def _letter_factors(letter: str, *, is_money: bool) -> list[Decimal]:
    if not letter:
        return [Decimal(1)]
    factor = Decimal(_SCALE_LETTERS[letter.strip().lower()])
    if is_money or letter in ("k", " k", "K", "M", " M", "B"):
        return [factor]
    return [Decimal(1), factor] if letter in ("m", "b", "T") else [Decimal(1)]  # 5m: metres or millions


def _values(numeral: str, decimal_marks: str) -> set[Decimal]:
    """Every value that a numeral may have, in digits, words, Chinese or a mixture."""
    first, *rest = terms = _TERM.findall(numeral.lower())
    later = [_term(term, decimal_marks)[:1] for term in rest]
    values = set()
    for reading in product(_term(first, decimal_marks), *later):
        parts: list[Decimal] = []
        for term, value in zip(terms, reading, strict=True):
            if term in _SCALES and parts:  # it multiplies all that is smaller: 两亿(三千五百)万
                counted = parts.pop()
                while parts and parts[-1] < value:
                    counted += parts.pop()
                value *= counted
            parts.append(value)
        if clipped := re.search(r"([百千万萬])[1-9一二三四五六七八九]$", numeral):  # 一万五 is 15,000
            parts[-1] *= Decimal(_SCALES[clipped[1]]) / 10
        values.add(sum(parts[1:], parts[0]))
    if decimal_marks == "," and terms[-1] in ("billion", "billions"):
        values |= {value * Decimal("1e3") for value in values}  # the long scale, unless the word is borrowed
    return values


def _term(term: str, decimal_marks: str) -> list[Decimal]:
    if term == "half" or term in _SCALES or term in _SMALL:
        return [Decimal("0.5" if term == "half" else _SCALES.get(term) or _SMALL[term])]
    digits = "".join(str(_CHINESE_DIGITS.get(each, each)) for each in term.replace("点", "."))
    digits = re.sub("[ ']", "", digits)
    if len(digits) > LONGEST_NUMBER:
        return []
    values = {
        mark: Decimal(digits.replace(group, "").replace(mark, "."))
        for mark, group in (".,", ",.")
        if re.fullmatch(rf"(?:\d*|[1-9]\d{{0,2}}(?:,\d\d)*(?:[{group}]\d{{3}})+)(?:[{mark}]\d+)?", digits)
    }
    if digits.endswith(",000") and "." in values:  # nobody writes a whole number to three decimals
        return [values["."]]
    return [value for mark, value in values.items() if mark in decimal_marks] or list(values.values())


def _range(low: _Figure, high: _Figure, *, by_dash: bool) -> tuple[_Figure, _Figure]:
    """The ends share what is written only once: $5-10 million."""
    if re.fullmatch(_YEAR, low.written):
        return low, high
    shares_unit = not high.units and not low.units & _SHARES and (by_dash or high.scale > 1)
    if low.units and low.units != high.units and not shares_unit:  # "up 5% to 3 million", "$5 and 10 users"
        return low, high
    if low.scale == 1 and high.scale > 1 and low.values and high.values:
        scaled = frozenset(value * high.scale for value in low.values)
        if max(scaled) <= max(high.values):
            low = replace(low, readings=scaled, spelling=f"{low.spelling}×{high.scale}")
        else:  # "from 10 to 5 million", but "from 500 to 2 million"
            low = replace(low, readings=low.readings | scaled)
    return replace(low, units=low.units or high.units), replace(high, units=high.units or low.units)


# Checking

LONGEST_FORMULA = 300
_CONSTANTS = (1, 7, 12, 24, 30, 52, 60, 365, 1024, 3600, *(10**power for power in (1, 2, 3, 4, 6, 8, 9)))
_OPERATIONS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_NOT_ARITHMETIC = (
    f"The formula must be at most {LONGEST_FORMULA} characters of plain numbers, + - * / and brackets, "
    "with no units or separators, such as (1200000 - 900000) / 900000."
)


def unsupported(claim: str, quotes: Sequence[str], known: str = "") -> list[str]:
    """The claim's figures that equal none in the quotations. A name's version may come from `known`."""
    return _written(_unsupported(_figures(claim), _quoted(quotes), _figures(known)))


def derivation_fault(claim: str, formula: str, input_quotes: Sequence[str], known: str = "") -> str | None:
    """What is wrong with a computed figure, in words for the model that computed it."""
    try:
        result, operands = _calculate(formula)
    except ValueError as error:
        return str(error)
    claimed, quoted, given = _figures(claim), _quoted(input_quotes), _figures(known)
    inputs = _operands(quoted)
    allowed = inputs | _operands(given) | set(_CONSTANTS)
    if strangers := [text for text, value in operands.items() if value not in allowed]:
        return (
            f"No input's quotation gives {listing(strangers)}. Quote a source for each number in the "
            "formula, and write it in full: 5 million is 5000000."
        )
    if inputs.isdisjoint(operands.values()):
        return "The formula uses no figure from the inputs' quotations. Compute the result from those."
    units = _SHARES.union(*(figure.units for figure in (*quoted, *given)))
    others = [
        each for each in claimed if not (_states(each, result) and (not each.units or each.units & units))
    ]
    if len(others) == len(claimed):
        return (
            f"The formula gives {evaluate(formula)}, which the claim does not state. "
            "State it, correctly rounded and with its sign and the inputs' currency, or correct the formula."
        )
    used = [_Figure(text, frozenset({Decimal(text)}), text) for text in operands]
    used += (figure for figure in given if not _operands([figure]).isdisjoint(operands.values()))
    if extra := _written(_unsupported(others, quoted + used, given)):
        return f"The claim also states {listing(extra)}, which no input's quotation gives. Leave that out."
    return None


def evaluate(formula: str) -> str:
    """The result, for display. Raises ValueError if the formula is not arithmetic."""
    result, _ = _calculate(formula)
    exact = Decimal(result.numerator) / result.denominator
    shown = f"{exact:,.{4 - min(0, exact.adjusted())}f}"
    return shown.rstrip("0").rstrip(".")


def _quoted(quotes: Sequence[str]) -> list[_Figure]:
    return [figure for quote in quotes for figure in _figures(quote)]


def _unsupported(claimed: list[_Figure], quoted: list[_Figure], given: list[_Figure]) -> list[_Figure]:
    versions = {(figure.name, figure.spelling) for figure in given if figure.name}
    distinct = set(quoted)
    return [
        figure
        for figure in dict.fromkeys(claimed)
        if figure.needs_support
        and (figure.name, figure.spelling) not in versions
        and not any(map(figure.follows_from, distinct))
    ]


def _written(figures: list[_Figure]) -> list[str]:
    return list(dict.fromkeys(figure.written for figure in figures))


def _operands(figures: list[_Figure]) -> set[Fraction]:
    """20% may enter a formula as 20 or as 0.2."""
    return {
        abs(Fraction(value)) / divisor
        for figure in figures
        for value in figure.values
        for divisor in ((1, 100) if "%" in figure.units else (1,))
    }


def _states(figure: _Figure, result: Fraction) -> bool:
    shown_as = (result, result * 100) if figure.units & {"%", "points"} else (result,)

    def is_rounded(value: Decimal) -> bool:
        half_a_step = Fraction(10) ** int(value.as_tuple().exponent) / 2
        return any(abs(Fraction(value) - exact) <= half_a_step for exact in shown_as)

    return figure.needs_support and bool(figure.values) and all(map(is_rounded, figure.values))


def _calculate(formula: str) -> tuple[Fraction, dict[str, Fraction]]:
    """The exact result, and the numbers that went into it."""
    formula, operands = " ".join(formula.split()), {}

    def value(node: ast.expr) -> Fraction:
        match node:
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATIONS:
                return Fraction(_OPERATIONS[type(operation)](value(left), value(right)))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.Constant(int() | float()):
                text = formula[node.col_offset : node.end_col_offset]
                operands[text] = Fraction(text)
                return operands[text]
        raise ValueError(_NOT_ARITHMETIC)

    if len(formula) > LONGEST_FORMULA or not re.fullmatch(r"[0-9.+\-*/() ]+", formula):
        raise ValueError(_NOT_ARITHMETIC)
    try:
        return value(ast.parse(formula, mode="eval").body), operands
    except SyntaxError:
        raise ValueError(_NOT_ARITHMETIC) from None
    except ZeroDivisionError:
        raise ValueError("The formula divides by zero.") from None
