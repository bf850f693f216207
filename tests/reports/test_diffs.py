"""A repair's diff, as the instructor's pages show it."""

from bs4 import BeautifulSoup

from guesskit.reports.html.diffs import diff_html


def test_lines_have_the_students_numbers_and_stay_text_and_a_long_run_is_cut():
    unchanged = "".join(f" line {n}\n" for n in range(3, 15))
    diff = f"@@ -3,13 +3,13 @@\n{unchanged}-a < b\n+<b>\x1b</b>\n@@ -40,1 +40,0 @@\n-gone\n"
    elements = BeautifulSoup(diff_html(diff), "html.parser").pre.find_all(True)
    assert [(one.name, one.get("data-line"), one.text.strip()) for one in elements] == [
        *(("span", str(n), f"line {n}") for n in range(3, 8)),
        ("small", None, "…"),
        *(("span", str(n), f"line {n}") for n in range(10, 15)),
        ("del", "15", "-a < b"),
        ("ins", None, "+<b>\\x1b</b>"),
        ("small", None, "…"),
        ("del", "40", "-gone"),
    ]
