"""What templates do not say about a language: which words carry no meaning, and which reverse it.

Patterns see lower-case text with no punctuation or apostrophes, and Chinese in simplified characters.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

_NOTHING = r"(?!)"


@dataclass(frozen=True, slots=True)
class Lexicon:
    negation: str = _NOTHING
    question: str = _NOTHING
    qualifier: str = _NOTHING
    """Words of time and condition. Like a negation or a question, they are never taken for a slip."""
    unlocking: str = _NOTHING
    """A request to open a way into the home, whether or not a template has it."""
    skip_words: tuple[str, ...] = ()
    particles: tuple[str, ...] = ()
    """Endings that a sentence is the same with or without."""
    joiners: tuple[str, ...] = ()
    """The only words that a mend may drop, or add anywhere."""
    unstressed: tuple[str, ...] = ()
    """Opening words that go unheard. With audio a mend may add one, but never drop one."""
    everyday: tuple[str, ...] = ()
    """The built-in sentences' commonest words, for Whisper's prompt. None has an opposite that sounds like it."""
    opposites: tuple[tuple[str, str], ...] = ()
    answers: tuple[tuple[str, str], ...] = ()
    """Opposites only when said alone."""
    reversers: tuple[str, ...] = ()
    """Prefixes that make a word's opposite."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    numbers: Mapping[float, str] = field(default_factory=dict)
    """Everyday ways to say a number that Unicode's rules lack."""
    zones: tuple[str, ...] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    """A domain, or domain/device_class, to the words of a name that give it away."""

    @property
    def polar_words(self) -> frozenset[str]:
        return frozenset(word for pair in self.opposites for word in pair)


def _pairs(text: str) -> tuple[tuple[str, str], ...]:
    return tuple((pair.partition("/")[0], pair.partition("/")[2]) for pair in text.split())


def _any_word(words: str) -> str:
    return rf"\b(?:{'|'.join(words.split())})\b"


_ENGLISH = Lexicon(
    negation=_any_word(
        "no not never neither nor cannot without dont doesnt didnt wont cant shouldnt mustnt wouldnt couldnt"
    ),
    question="^" + _any_word("is are was were did does has isnt arent whats? whos? why hows? when wheres? which"),
    qualifier=_any_word(
        "tomorrow tonight today yesterday later days? weeks? months? years? oclock "
        "if when unless until except after before"
    ),
    unlocking=r"\bun ?(?:lock|bolt|latch)\b|\b(?:open|raise|lift)\b.*\b(?:garage$|gates?\b|doors?\b)",
    skip_words=("please", "thanks", "thank you", "uh", "um", "er", "hmm", "okay", "ok", "hey", "now", "just"),
    joiners=("a", "an", "the", "of", "and", "to", "with", "me"),
    unstressed=("i", "can", "may", "could", "you"),
    everyday=("turn", "set", "pause", "resume", "cancel", "add", "activate", "timer", "lights", "what is", "is the"),
    opposites=_pairs(
        "on/off up/down open/close open/shut start/stop raise/lower increase/decrease enable/disable "
        "lock/unlock mute/unmute pause/unpause activate/deactivate next/previous min/max minimum/maximum "
        "upstairs/downstairs inside/outside indoor/outdoor upper/lower left/right front/back east/west "
        "north/south"
    ),
    answers=_pairs("yes/no stop/go"),
    reversers=("un", "de", "dis", "non"),
    spellings={
        "%": "percent",
        "&": "and",
        "°": "degrees",
        "oz": "ounce",
        "ml": "milliliters",
        "mins": "minutes",
        "secs": "seconds",
        "hrs": "hours",
        "colour": "color",
    },
    numbers={100: "a hundred"},
    zones=("home", "work", "school"),
    kinds={
        "cover/garage": _any_word(r"garage\sdoors? garage\sopener garage$ carport$"),
        "cover/gate": _any_word("gates?"),
        "lock": _any_word("doors? locks? deadbolts? latch"),
        "cover": _any_word("blinds? curtains? drapes shades? shutters? awnings? windows? skylights? covers?"),
        "valve": _any_word("valves? taps?"),
        "light": _any_word("lights? lighting lamps? bulbs? leds? chandelier"),
        "fan": _any_word("fans?"),
        "climate": _any_word(r"thermostat heater heating radiator ac air\sconditioner"),
        "media_player": _any_word("tv television speakers? radio stereo player"),
        "todo": _any_word("list"),
        "sensor": _any_word("sensor camera bell chime battery"),
    },
)

_KOREAN = Lexicon(
    negation=r"[지진] ?(?:는 ?|도 ?)?[마말않못]|말고|말아|금지|\b[안못]\b|[안못](?=[켜꺼열닫잠틀돼되해])",
    question=r"[켰껐렸혔갔겼했었있]|(?<=[켜꺼])[져졌진]|[니냐까]$|나요$",
    qualifier=r"내일|모레|나중|이따|어제|빼고|[켜끄으하]면",
    unlocking=(
        r"잠금.{0,3}(?:해제|풀)"
        r"|(?:(?<!창)문|차고|현관|게이트|도어 ?[락록]).{0,6}(?:열[어기]|올[려리]|풀어|따 ?줘|개방)"
    ),
    skip_words=("좀", "줘", "요", "줄래", "라", "봐", "주세요", "해 줘", "해 주세요", "제발", "지금"),
    particles=("을", "를", "이", "가", "은", "는", "에", "의", "로", "으로"),
    opposites=_pairs("켜/꺼 켜/끄 열/닫 올/내"),
    answers=_pairs("네/아니 네/아니요 응/아니"),
    kinds={
        "cover/garage": r"차고 ?문|차고$",
        "cover/gate": r"대문|게이트",
        "lock": r"문$|현관문|현관$|도어 ?[락록]|자물쇠|잠금",
        "cover": r"창문|커[튼텐]|블라인드|셔터|어닝",
        "valve": r"밸브",
        "light": r"조명|[등불]$|램프|스탠드",
        "fan": r"선풍기|환풍기|팬$",
        "climate": r"에어컨|보일러|난방",
        "media_player": r"티비|텔레비전|스피커|라디오",
        "todo": r"목록|리스트",
    },
)

_CHINESE = Lexicon(
    negation=r"(?<![特区分级类性告个识差])别(?![的人墅处])|[勿甭]|禁止|无需|唔好|(?<!对)不(?![错过起])[要用准许]?",
    question=r"[吗么嘛呢没]|是否|(.)不\1",
    qualifier=r"[明后昨][天早晚]|今晚|稍后|以后|等会|待会|如果|除了",
    unlocking=r"[解开]锁|开.{0,6}(?:(?<!阀)门(?![口厅廊灯])|车库$|锁)|(?:(?<!阀)门|车库|锁).{0,2}(?:打开|开启|解开|开开|开一下)",
    skip_words=("请", "帮我", "给我", "一下", "吧", "啊", "呀", "嗯", "谢谢"),
    joiners=("的", "把"),
    opposites=_pairs("开/关 上/下 上/解 高/低 大/小 亮/暗 前/后 左/右 主/次 加/减"),
    answers=_pairs("是/不是 好/不好 要/不要 打开/关闭 开灯/关灯"),
    spellings={"著": "着"},
    zones=("家", "家里", "公司", "学校"),
    kinds={
        "cover/garage": r"车库门|车库$|卷[闸帘]门",
        "cover/gate": r"大门|院子?门|铁门|闸门",
        "lock": r"门$|锁",
        "cover": r"帘|窗户?$|[雨阳][棚蓬]",
        "valve": r"阀门?",
        "light": r"灯",
        "fan": r"扇",
        "climate": r"空调|暖气|温控器|冷气",
        "media_player": r"电视|音[箱响]",
        "todo": r"清单|列表",
    },
)

_LEXICONS = {
    "en": _ENGLISH,
    "ko": _KOREAN,
    "zh": _CHINESE,
    "de": Lexicon(negation=_any_word("nicht nie niemals keine?[mnrs]?")),
    "es": Lexicon(negation=_any_word("no nunca")),
    "fr": Lexicon(negation=_any_word("ne pas jamais")),
    "it": Lexicon(negation=_any_word("non mai")),
    "ja": Lexicon(negation="ないで|なくて"),
    "nl": Lexicon(negation=_any_word("niet nooit geen")),
    "pl": Lexicon(negation=_any_word("nie nigdy")),
    "pt": Lexicon(negation=_any_word("não nunca")),
    "ru": Lexicon(negation=_any_word("не никогда")),
}


def family(language: str) -> str:
    return language.lower().replace("_", "-").partition("-")[0]


def lexicon_of(language: str) -> Lexicon:
    return _LEXICONS.get(family(language)) or Lexicon()
