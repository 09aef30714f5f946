"""This module makes terms of Chinese, Japanese, Korean and Thai, where spaces mark no words.

A dictionary would take too long to load. So the grammar and the small talk are cut off, and what
is left is matched by pairs of characters, and outside Korean by single ones too.
"""

import functools
import re

# A run of characters is cut at these words.
_MINOR_WORDS = """
    什么 什麼 怎么 怎麼 怎样 怎樣 如何 为何 為何 哪里 哪裡 哪个 哪個 哪些 多少 是否 这个 這個 那个
    那個 这些 這些 那些 这样 這樣 那样 那樣 这么 這麼 那么 那麼 这里 這裡 一个 一個 一些 一下 我们
    我們 你们 你們 他们 他們 可以 应该 應該 需要 能否 没有 沒有 不要 不用 已经 已經 现在 現在 然后
    然後 但是 因为 因為 所以 如果 或者 还是 還是 以及 关于 關於 时候 時候 今天 明天 昨天 知道 觉得
    覺得 告诉 告訴 帮我 幫我 帮忙 幫忙 请问 請問 麻烦 麻煩 谢谢 謝謝 多谢 多謝 感谢 感謝 辛苦 继续
    繼續 接着 接著 开始吧 開始吧 没问题 沒問題 没错 沒錯 不错 不錯 明白 了解 瞭解 收到 同意 当然
    當然 完美 看起来 看起來 听起来 聽起來 下一步 就行 试试 試試 抱歉
    お願い 願い 下さい 了解 承知 大丈夫 続けて 続行 進めて 問題ない 問題な 問題ありま 分かり 分かっ
    良い 宜しく 有難う お疲れ様 お疲れ 助かり 教えて 完璧 今日 明日 昨日 オッケー オーケー
    ครับ ค่ะ คะ ใช่ ไม่ ได้ ตกลง โอเค ขอบคุณ ทำต่อ ต่อไป เลย ช่วย หน่อย อะไร อย่างไร ไหม ของ และ
"""
# These Chinese characters are hardly ever part of a word.
_PARTICLES = "的了吗嗎呢吧啊呀哦喔嘛啰囉欸嗯啦哈么麼是我你您他她它这這那哪很"
# These are grammar or small talk alone or together, but they also form words with others.
_SLIGHT_CHARACTERS = """
    好对對行不没沒就也都还還再又太真先请請把被给給让讓在有和与與或个個一要会會能可做办辦看说說来來
    去棒按照样樣何
"""
_SLIGHT = frozenset(_PARTICLES + _SLIGHT_CHARACTERS)

# Korean glues particles to a noun, or makes a verb of it with a form of 하다 or 되다.
_KOREAN_ENDING = """(?x)
    (?: [하해했한할함합되돼됐된될됨됩]
        [가게겠고기나는니다더데도라려록며면서세수습시야어었였요으은을자죠주줄줘지까래봐보]*
      | (?:에서|에게|한테|으로|부터|까지|처럼|보다|마다|이랑|[에로와과랑만])[는도만의]?
      | [은는이가을를의도] | [습입]니[다까] | 이[다고며나야라] | 인[가데지]요? | 이에요
      | [예세어아나]요 | [았었였][다고어]요? | [는인]다 | 는[데지] | 으?려?면
      | [어아]?(?:줘요?|주세요|줄래)
    )$
"""
_SURE_ENDINGS = "은는을를에"  # Many nouns of two syllables end like one of the other particles.
_KOREAN_WORDS = """
    그것 이것 저것 그거 이거 저거 그걸 이걸 그건 이건 그게 이게 여기 거기 우리 저희 내가 제가 나도
    무엇 무슨 뭐야 뭐지 뭐가 뭔가 뭔지 뭐예요 어디 어디서 언제 누가 누구 어느 어떤 얼마 얼마나
    그리고 그냥 그대로 이대로 그만 또는 하지만 다시 먼저 이제 지금 일단 바로 아주 너무 정말 모든
    모두 같은 같아 같이 대한 대해 위한 위해 통해 경우 때문 다음 오늘 내일 어제 계속 진행 부탁 수고
    완벽 물론 동의 필요 제발 오케이 오키 네네 응응 넵넵 가자 보자 봐줘 봐요 줘요 줄래 알려 알려줘
    문제없 이다 인가 그래 에서 에게 에는 에도 으로 로는 부터 까지 처럼 보다 마다 이나 이고
"""
# A word that starts like this is a form of a verb such as "be", "do", "be so" or "be good".
_KOREAN_VERBS = """
    있 없 않 했 됐 좋 맞아 맞습 맞네 맞다 맞죠 괜찮 그렇 그래요 그래서 그래도 그러 그런 그럼 이렇
    이런 어떻 어때 아니 아뇨 알겠 알았 고마 고맙 감사합 감사해 감사드 부탁드 주세 주시 주십 해주
    해줘 해줄 해요 해봐 해보 해야 해도 해서 하다 하고 하는 하지 하자 하면 하기 하게 하려 하세 하죠
    하나요 한다 할까 할게 할래 합니 합시 되는 되나 되어 되면 되지 된다 됩니 돼요 입니 같아 같습
    같네 싶
"""
# Kana and Thai letters come before "ヿ", and a word takes more of them than of the others.
_SYLLABLES_SHARE, _LETTERS_SHARE, _LETTER_SHARE = 0.6, 0.3, 0.1
_MINOR = frozenset((_MINOR_WORDS + _KOREAN_WORDS).split())
_MINOR_VERBS = tuple(_KOREAN_VERBS.split())


def unspaced_terms(run: str) -> list[str]:
    if run[0] >= "가":
        return _korean_terms(run)
    found: list[str] = []
    for piece in _minor_word().split(run):
        found += [piece] if piece in _MINOR else [*piece, *_pairs(piece)]
    return found


def is_unspaced(term: str) -> bool:
    return "\u3005" <= term[0] <= "\ud7a3" or "\u0e01" <= term[0] <= "\u0e4e"


def is_minor_unspaced(term: str) -> bool:
    """Only a Chinese character means something alone, and hiragana writes Japanese grammar."""
    is_mere_sound = len(term) == 1 and not "\u3400" <= term <= "\u9fff"
    if is_mere_sound or term in _MINOR or _SLIGHT.issuperset(term):
        return True
    return any(character in _PARTICLES or "ぁ" <= character <= "ゟ" for character in term)


def word_share(term: str) -> float:
    """Return how much of a word a term stands for. A word is made into several of them."""
    if min(term) > "ヿ":
        return _SYLLABLES_SHARE
    return _LETTER_SHARE if len(term) == 1 else _LETTERS_SHARE


def _korean_terms(word: str) -> list[str]:
    """A word without a subject in it leaves only its first syllable, which is minor."""
    stem = word
    ending = re.compile(_KOREAN_ENDING).search(word, 2)
    if ending:
        stem = word[: ending.start()]
    elif len(word) == 2 and word[1] in _SURE_ENDINGS:
        stem = word[0]
    if word in _MINOR or stem in _MINOR or word.startswith(_MINOR_VERBS):
        return [word[0]]
    # The whole word is a term too, since the pairs of a long one also occur in other words.
    return [*_pairs(stem), stem] if len(stem) > 2 else [stem]


def _pairs(text: str) -> list[str]:
    return [text[start : start + 2] for start in range(len(text) - 1)]


@functools.cache
def _minor_word() -> re.Pattern[str]:
    longest_first = sorted(_MINOR_WORDS.split(), key=len, reverse=True)
    return re.compile(f"({'|'.join(longest_first)})")
