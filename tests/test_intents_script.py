import pytest

from agent.core.script import to_script


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("打開客廳的燈", "zh", "打开客厅的灯"),
        ("打開客廳的燈", "zh-CN", "打开客厅的灯"),
        ("打開客廳的燈", "zh-Hans-HK", "打开客厅的灯"),
        ("打开客厅的灯", "zh-TW", "打開客廳的燈"),
        ("打开客厅的灯", "zh_hk", "打開客廳的燈"),
        ("打开客厅的灯", "zh-Hant", "打開客廳的燈"),
        ("電気を開ける", "ja", "電気を開ける"),
    ],
)
def test_text_is_written_in_the_script_of_its_language(text, language, expected):
    assert to_script(text, language) == expected
