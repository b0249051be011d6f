"""The config file: its keys, their defaults, and the messages for its mistakes."""

import difflib
import os
import re
import socket
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from agent.errors import UsageError

SYSTEM_CONFIG = Path("/etc/harken/config.toml")
MOST_KEPT_UTTERANCES = 1000
WHISPER_LANGUAGES = frozenset(
    """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht
    hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps
    pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh""".split()  # noqa: SIM905
)
"""Repeated here so that a config is checked without loading a model."""


def whisper_language(tag: str) -> str:
    """Whisper knows no regions, and calls Bokmål "no"."""
    primary = tag.partition("-")[0]
    return "no" if primary == "nb" else primary


def is_microphone(source_input: str) -> bool:
    return source_input.partition(":")[0] == "mic"


def user_folder(variable: str, fallback: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / fallback) / "harken"


def _language_tag(text: str) -> str:
    primary, *rest = re.split("[-_]", text.strip())
    tag = "-".join([primary.lower(), *(part.title() if len(part) == 4 else part.upper() for part in rest)])
    if whisper_language(tag) not in WHISPER_LANGUAGES:
        raise ValueError(f'"{text}" is not a language that Whisper knows; use a code such as "en" or "zh-TW"')
    return tag


def _system_languages() -> tuple[str, ...]:
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_MESSAGES") or os.environ.get("LANG", "")
    try:
        return (_language_tag(re.split("[.@]", locale)[0]),)
    except ValueError:
        return ("en",)


def _spoken(text: str) -> str:
    if not any(character.isalnum() for character in text):
        raise ValueError("is empty; give the words as they are spoken")
    return " ".join(text.split())


def _topic_level(text: str) -> str:
    if not text.strip() or not text.isprintable() or set(text) & set("/+#") or text.startswith("$"):
        raise ValueError(f"{text!r} goes into MQTT topics, so it cannot be empty, hold / + # or start with $")
    return text


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return (folder / path.expanduser()).absolute()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


def _credential(path: Path) -> Path:
    """systemd copies a unit's credentials to where the service alone can read them."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return Path(folder, path.name) if folder and Path(folder, path.name).exists() else path


def read_secret(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig").rstrip("\n")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"Cannot read {path}: it is not UTF-8.") from None


def _url(url: str, schemes: tuple[str, ...], example: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
        raise ValueError(f"must look like {example}")
    if parts.username or parts.password:
        raise ValueError("cannot hold a user or password; secrets go in a password_file or token_file")
    return url


def _model(name: str, info: ValidationInfo) -> str:
    folder = _beside_config(Path(name), info)
    return str(_existing(folder)) if name.startswith(("/", ".", "~")) or folder.is_dir() else name


Language = Annotated[str, AfterValidator(_language_tag)]
Spoken = Annotated[str, AfterValidator(_spoken)]
ExistingPath = Annotated[Path, AfterValidator(_beside_config), AfterValidator(_existing)]
SecretPath = Annotated[Path, AfterValidator(_beside_config), AfterValidator(_credential), AfterValidator(_existing)]
ModelName = Annotated[str, Field(min_length=1), AfterValidator(_model)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                nearest = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0)[0]
                raise ValueError(f'unknown key "{key}"; did you mean "{nearest}"?')
        return table

    def changed(self, **values: Any) -> Self:
        """A checked copy."""
        return self.model_validate({name: getattr(self, name) for name in self.model_fields_set} | values)


class SourceConfig(Section):
    name: Annotated[str, AfterValidator(_topic_level)] = Field(default_factory=socket.gethostname)
    input: str = "mic"
    channel: int | None = Field(default=None, ge=0)
    chime: bool | str = False
    """True for the default speaker, or a part of another's name."""

    @field_validator("name")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if name == "daemons":
            raise ValueError('"daemons" is reserved')
        return name

    @field_validator("input")
    @classmethod
    def _locate_file(cls, text: str, info: ValidationInfo) -> str:
        if text == "-" or is_microphone(text):
            return text
        return str(_existing(_beside_config(Path(text), info)))


class Phrase(Section):
    text: Spoken
    language: Language | None = None


PhraseOrText = Annotated[Phrase, BeforeValidator(lambda v: {"text": v} if isinstance(v, str) else v)]


class WakeConfig(Section):
    phrases: tuple[PhraseOrText, ...] = (Phrase(text="jarvis"),)
    sensitivity: float = Field(default=0.5, ge=0, le=1)


class KeywordsConfig(Section):
    words: tuple[Annotated[Spoken, AfterValidator(str.lower)], ...] = ()
    model: ExistingPath | None = None


class SpeechConfig(Section):
    model: ModelName = "base"
    second_model: ModelName | None = None
    """Decodes what `model` doubts. The same name as `model` loads no other."""
    languages: tuple[Language, ...] = Field(default_factory=_system_languages, min_length=1)
    vocabulary: tuple[Spoken, ...] = ()
    word_timestamps: bool = False

    @property
    def careful_model(self) -> str:
        return self.second_model or ("small" if self.model == "base" else self.model)


class ListEntry(Section):
    name: Spoken
    domain: str | None = None
    device_class: str | None = None


NameOrEntry = Annotated[
    Spoken | ListEntry, BeforeValidator(lambda v: ListEntry.model_validate(v) if isinstance(v, dict) else v)
]


class IntentsConfig(Section):
    builtin: bool = True
    paths: tuple[ExistingPath, ...] = ()
    allow_unlock: bool = False
    lists: dict[str, tuple[NameOrEntry, ...]] = Field(default_factory=dict)


class MqttConfig(Section):
    url: str | None = None
    username: str | None = None
    password_file: SecretPath | None = None
    ca_file: SecretPath | None = None
    cert_file: SecretPath | None = None
    key_file: SecretPath | None = None
    prefix: str = "harken"
    hermes: bool = False

    @field_validator("url")
    @classmethod
    def _broker_url(cls, url: str) -> str:
        return _url(url, ("mqtt", "mqtts"), "mqtt://host:1883, or mqtts://host:8883 for TLS")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.ca_file or self.cert_file) and not (self.url or "").startswith("mqtts:"):
            raise ValueError("has a certificate, so its url must start with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("has a key_file, so it needs the cert_file too")
        return self

    @field_validator("prefix")
    @classmethod
    def _topic_levels(cls, prefix: str) -> str:
        return "/".join(map(_topic_level, prefix.split("/")))


class HomeAssistantConfig(Section):
    discovery: bool = True
    url: str | None = None
    token_file: SecretPath | None = None
    agent: str | None = None
    """The conversation agent that gets `no_match` text."""

    @field_validator("url")
    @classmethod
    def _web_url(cls, url: str) -> str:
        return _url(url, ("http", "https"), "http://host:8123").rstrip("/")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.url) != bool(self.token_file) or (self.agent and not self.url):
            raise ValueError("needs both url and token_file to carry out commands")
        return self


class WyomingConfig(Section):
    listen: str | None = None

    @field_validator("listen")
    @classmethod
    def _address(cls, url: str) -> str:
        example = "tcp://127.0.0.1:10300"
        if not urlsplit(_url(url, ("tcp",), example)).port:
            raise ValueError(f"needs a port, as in {example}")
        return url


class RoomsConfig(Section):
    satellite: bool = False
    """Leaves Whisper to `harken worker`."""


class DebugConfig(Section):
    keep_utterances: int = Field(default=0, ge=0, le=MOST_KEPT_UTTERANCES)


class Config(Section):
    sources: tuple[SourceConfig, ...] = Field(default_factory=lambda: (SourceConfig(),))
    wake: WakeConfig = WakeConfig()
    keywords: KeywordsConfig = KeywordsConfig()
    speech: SpeechConfig = Field(default_factory=SpeechConfig)
    intents: IntentsConfig = IntentsConfig()
    mqtt: MqttConfig = MqttConfig()
    homeassistant: HomeAssistantConfig = HomeAssistantConfig()
    wyoming: WyomingConfig = WyomingConfig()
    rooms: RoomsConfig = RoomsConfig()
    debug: DebugConfig = DebugConfig()

    @model_validator(mode="after")
    def _distinct_sources(self) -> Self:
        names = [source.name for source in self.sources]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'two sources are named "{repeated[0]}"; give each its own name')
        return self

    @model_validator(mode="after")
    def _satellite_has_no_whisper(self) -> Self:
        if self.rooms.satellite and not self.wake.phrases:
            raise ValueError("a satellite needs a wake phrase, or it would send all speech over the network")
        if self.rooms.satellite and self.wyoming.listen:
            raise ValueError("a satellite has no Whisper, so it cannot serve wyoming.listen")
        return self

    @property
    def languages(self) -> tuple[str, ...]:
        """Every language that a command can come in."""
        of_phrases = (phrase.language for phrase in self.wake.phrases if phrase.language)
        return tuple(dict.fromkeys([*self.speech.languages, *of_phrases]))

    @property
    def first_room(self) -> str:
        """Where a recording or a typed text is taken to be said."""
        return (self.sources or (SourceConfig(),))[0].name

    def with_open_mic(self) -> Self:
        return self.changed(wake=self.wake.changed(phrases=()), rooms={})

    def for_recordings(self, timed: bool) -> Self:
        """All the speech is wanted, and none of it is a command."""
        speech = self.speech.changed(word_timestamps=timed)
        return self.with_open_mic().changed(speech=speech, intents={"builtin": False}, keywords={})


def user_config() -> Path:
    return user_folder("XDG_CONFIG_HOME", ".config") / "config.toml"


def find_config(path: Path | None) -> Path | None:
    """`path`, else the user's config, else the system's."""
    return path or next((place for place in (user_config(), SYSTEM_CONFIG) if place.exists()), None)


def load_config(path: Path | None) -> Config:
    """The defaults, where there is no file."""
    path = find_config(path)
    if path is None:
        return Config()
    try:
        return Config.model_validate(tomllib.loads(path.read_text("utf-8-sig")), context=path.parent)
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise UsageError(f"{path}: {_describe(error)}") from error


@contextmanager
def command_line_values() -> Iterator[None]:
    """Around a change that options make to a config."""
    try:
        yield
    except ValidationError as error:
        raise UsageError(f"On the command line, {_describe(error).removeprefix('sources[0].')}") from error


def _describe(error: ValidationError) -> str:
    """The first mistake, in TOML's words."""
    first = error.errors()[0]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    by_type = {
        "tuple_type": "must be a list",
        "model_type": "must be a table",
        "too_short": "cannot be empty",
    }
    message = by_type.get(first["type"], first["msg"].removeprefix("Value error, "))
    return f"{key}: {message}" if key else message
