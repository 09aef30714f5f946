"""This module finds payment card numbers and national id numbers."""

import re
from collections.abc import Iterator

from gitmemo.model.secret_formats import CARD, NATIONAL_ID, Span
from gitmemo.model.text import word_set

# Few notes have this many digits together, other than in a date.
_MANY_DIGITS = r"""(?x) \d (?<![a-z\d]\d) (?!\d{3}-\d\d-\d\d\D)
    (?: (?:[ .-]?\d){5,}+ (?![a-f]) | \d[A-Z]\d\d[A-Z] | (?<=[A-Z]{5}\d) \d{3}[A-Z] )
"""
_LINE_WITH_DIGITS = r"(?m)^(?:[^\d\n]*+\d){4}.*"
_START, _END = r"(?<![0-9A-Za-z_/#+-])(?<![0-9]\.)", r"(?![0-9A-Za-z_]|[.-][0-9])"
_CARD_SHAPE = rf"""(?x) {_START}
    (?: [2-6]\d{{12,18}}
      | (?<!\d{{4}}\ ) [2-6]\d{{3}} ([ .-])
        (?: \d{{4}}\1\d{{4}}\1\d{{4}} (?!\1\d{{4}}) | \d{{6}}\1\d{{4,5}} ) )
    {_END}
"""
_ISSUED = r"""(?x)
      (?: 4\d | 5[1-5] | 2[2-7] | 35 | 6[02457] ) \d{14}
    | 3[47]\d{13} | 3[068]\d{12}
"""
_CARD_WORD = r"card|visa|amex|\bcc|\bpan\b|cvv|cvc|\bexp|maestro|卡"
# Payment providers publish these for tests. Most others are told by their repeated digits.
_TEST_CARDS = word_set("""378282246310005 371449635398431 378734493671000 30569309025904
    38520000023237 3056930009020004 36227206271667 6011000990139424 3530111333300000
    3566002020360505 2223003122003222 5200828282828210 4012888888881881 4000056655665556
    5425233430109903 4917484589897107 4263982640269299 374245455400126 4001919257537193""")
_OTHER_NUMBER = r"""(?x)
    (?: \b(?: order | part | sku | serial | invoice | ticket | tracking | imei | tel | build
            | (?<!the\ )phone | ref(?:erence)? | seed | timestamp | trace | run | job | version
            | model | case | transaction | shipment )
      | (?<!pa)(?<!val)id ) \b
    (?: \W{1,3} (?: number | no | id | code ) (?:\ is)? )? \W{0,4} $
"""
# After its name, an id counts even with a wrong check digit, since a mistyped one is as private.
_ID_NAMES = r"""ssn ss(?=[#]) itin tin sin nino nhs aadhaa?r pan cpf rg dni nie nif nss rut curp
    cui[lt] c[eé]dula bsn pesel nric hkid cnic nik nin tfn ird tckn cnp egn oib jmbg amka ahv avs
    cpr hetu insee nir s[eé]cu(?:rité)? ppsn? snils medicare passport pasaporte passeport kimlik
    personnummer fødselsnummer henkilötunnus kennitala isikukood rodné steuer-?id\w* fiscale"""
# Most names of ids are made of the same few parts, in any language.
_ID_PHRASE = r"""
      social[ _](?:security|insurance) | ni\ n(?:umber|o) | (?:driver'?s?|driving)[ _]licen[cs]e
    | (?: national | personal | tax(?:payer)? | citizen(?:ship)? | resident | government | emirates
        | state | voter ) [ _-]? (?: id(?:entity|entification)? | insurance | number | code | file
        | regist\w+ )
    | id(?:entity|entification)? [ _-] (?: number | no | card | document )
    | \w{0,20} (?: ausweis | versicherungs | register | service | steuer | pass ) -?n(?:umme)?r
"""
_LABELLED_ID = rf"""(?x)
    (?: (?<![a-z]) (?: {_ID_PHRASE} | {"|".join(_ID_NAMES.split())} ) (?![a-z])
      | 身份证 | 身分證 | 주민등록번호 | マイナンバー | снилс | паспорт )
    [^\n\d]{{0,30}}? (?<![a-z0-9])
    (?P<id> (?: [a-z]{{1,6}} | [a-z]{{2}}\ (?=\d\d\ ) )? \d (?:[ .-]?\d){{5,17}}
        (?: [a-z]\d{{3}}\w | [a-z]{{1,2}} | \ [a-d]\b | -k | (?=\(\w\)) ... )?
      | [a-z]{{5}} \d{{4}} [a-z] )
    (?![a-z0-9])
"""
# These shapes are distinct enough to count without a name.
_BARE_ID = rf"""(?x) {_START}
    (?: (?!000|666|9)\d{{3}} - (?!00)\d\d - (?!0000)\d{{4}}                        # United States
      | \d{{3}} \. \d{{3}} \. \d{{3}} - \d\d                                       # Brazil
      | [1-6]\d{{5}} (?:19|20)\d\d (?:0[1-9]|1[0-2]) [0-3]\d \d{{3}} [\dX]         # China
      | [A-CEGHJ-PR-TW-Z]{{2}} (?:\ \d\d){{3}} \ [A-D]                             # United Kingdom
      | [A-Z]{{6}} \d\d [A-EHLMPRST] \d\d [A-Z] \d{{3}} [A-Z]                      # Italy
      | [A-Z]{{4}} \d{{6}} [HM] [A-Z]{{5}} [A-Z\d] \d                              # Mexico
    ) {_END}
"""


def find(text: str, lower: str) -> Iterator[Span]:
    if not re.search(_MANY_DIGITS, text):
        return
    # The patterns are slow, and each needs four digits in one line.
    lines = [line.span() for line in re.finditer(_LINE_WITH_DIGITS, text)]

    def matches(pattern: str, within: str) -> Iterator[re.Match[str]]:
        return (match for line in lines for match in re.compile(pattern).finditer(within, *line))

    for match in matches(_CARD_SHAPE, text):
        if _is_card(match[0], lower[max(match.start() - 40, 0) : match.start()]):
            yield *match.span(), CARD
    for match in matches(_BARE_ID, text):
        before = lower[max(match.start() - 40, 0) : match.start()]
        if not _is_made_up(match[0]) and not re.search(_OTHER_NUMBER, before):
            yield *match.span(), NATIONAL_ID
    for match in matches(_LABELLED_ID, lower):
        is_date = re.fullmatch(r"\d{4}-\d\d-\d\d|20\d{6}|\d\d\.\d\d\.\d{4}", match["id"])
        before = lower[max(match.start() - 40, 0) : match.start()]
        is_other = is_date or (match[0].startswith("id") and re.search(_OTHER_NUMBER, before))
        if len(match["id"]) >= 8 and not is_other and not _is_made_up(match["id"]):
            yield *match.span("id"), NATIONAL_ID


def _is_card(number: str, before: str) -> bool:
    digits = re.sub(r"\D", "", number)
    if digits in _TEST_CARDS or _is_made_up(digits):
        return False
    if re.search(r"\btest (?:credit )?card|sandbox", before):
        return False
    if not _has_check_digit(digits):
        # A mistyped card is as private, but only its name and its groups tell it from an id.
        return not number.isdigit() and bool(re.search(r"card(?: number)?(?: is)?\W{1,4}$", before))
    # One in ten numbers has a fitting last digit by chance, so the context has a say.
    if re.search(_CARD_WORD, before):
        return True
    return bool(re.fullmatch(_ISSUED, digits)) and not re.search(_OTHER_NUMBER, before)


def _has_check_digit(digits: str) -> bool:
    """Return whether the number passes the Luhn test."""
    total = 0
    for position, digit in enumerate(reversed(digits)):
        value = int(digit) * (2 if position % 2 else 1)
        total += value - 9 if value > 9 else value
    return total % 10 == 0


def _is_made_up(number: str) -> bool:
    digits = re.sub(r"\D", "", number)
    is_counting = digits[:9] in "01234567890" or digits[:9] in "9876543210"
    is_repetitive = len(set(digits)) <= (4 if len(digits) > 12 else 2)
    is_padded = max(digits.count("0"), digits.count("1")) >= 8 or "00000" in digits
    return is_counting or is_repetitive or is_padded
