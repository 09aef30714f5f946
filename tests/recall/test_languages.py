import pytest

from gitmemo.recall.hits import passages
from gitmemo.recall.prompts import topics
from gitmemo.recall.terms import is_minor, minor_among, terms

ACKNOWLEDGEMENTS = """\
네, 좋아요. 계속 진행해 주세요
알겠습니다, 감사합니다
ㅇㅇ
可以，就这么做吧
沒問題，請繼續
はい、それでお願いします
了解です。続けてください
ได้ครับ ขอบคุณ
Ja, sieht gut aus, mach weiter
Sí, de acuerdo, adelante
Oui, c'est bon, vas-y
Sim, está ótimo, pode continuar
Хорошо, продолжай, пожалуйста
👍""".splitlines()


def subjects(text):
    found = terms(text)
    return [term for term in found if term not in minor_among(found)]


@pytest.mark.parametrize("prompt", ACKNOWLEDGEMENTS)
def test_an_acknowledgement_has_no_topic(prompt):
    assert topics(prompt) == []


def test_english_words_are_not_taken_for_foreign_ones():
    words = "die war man bin pod hat fur comment todo super party car son plus sin dos logo C"
    assert [term for term in terms(words) if is_minor(term)] == []
    assert subjects("de facto bin") == ["facto", "bin"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wo ist die Datenbank?", ["datenbank"]),
        ("Comment est-ce que l'index marche ?", ["index"]),
        ("Где у нас теперь лог?", ["лог"]),
        ("서버에서는 경로를 어떻게 설정하나요?", ["서버", "경로", "설정"]),
        ("결과 추가", ["결과", "추가"]),
        ("這個請求是什麼？", ["求", "請求"]),
        ("ログの設定を教えてください", ["設", "定", "ログ", "設定"]),
        ("鍵はどこですか", ["鍵"]),
    ],
)
def test_only_subjects_are_key_terms(text, expected):
    assert subjects(text) == expected


@pytest.mark.parametrize(
    ("note", "query"),
    [
        ("배포는 금요일에 하지 않는다", "고양이는 밤에 자지 않는다"),
        ("我们在周五不部署", "我们的小猫不睡觉"),
        ("金曜日にはデプロイしないでください", "子猫には牛乳をあげないでください"),
        ("Die Tests laufen nicht auf dem Server", "Die Katze ist nicht auf dem Dach"),
    ],
)
def test_shared_grammar_is_no_match(load, note, query):
    assert load(note).search(query) == []


def test_a_korean_word_is_worth_more_than_its_pieces_in_other_words(load):
    memories = load("스프링은 느리다", "스프레이와 프링글스")
    whole, pieces = memories.search("스프링")
    assert whole.matched == ["스프", "프링", "스프링"]
    assert pieces.matched == ["스프", "프링"]


def test_one_character_is_still_found_when_asked_for(load):
    assert len(load("알림은 큐에 넣는다").search("큐")) == 1


@pytest.mark.parametrize(
    ("short", "scattered", "filler", "query"),
    [
        ("日志保留三十天", ["日志很多。", "保留座位。"], "团队周一开会讨论计划。", "日志保留多久"),
        ("로그는 한 달 보관", ["로그가 많다. ", "짐을 보관한다. "], "월요일 회의. ", "로그 보관"),
    ],
)
def test_a_long_note_does_not_add_up_scattered_pieces(load, short, scattered, filler, query):
    long = "".join(part + filler * 25 for part in scattered * 6)
    first, second = load(short, long).search(query)
    assert first.memory.text == short
    assert second.parts["words"] < first.parts["words"]


def test_a_passage_says_about_as_much_in_any_script():
    assert len(passages("团队周一开会讨论计划。" * 40)) == 4
    assert len(passages("Café time. " * 40)) == 1
