"""What happens during a term must not give a wrong final score, or cost a student their work."""

import pytest

from web.server.term import BEST

pytestmark = pytest.mark.slow


def test_a_deduction_is_not_taken_to_hold_for_other_code_with_the_same_score(open_term):
    term = open_term(BEST)
    term.hand_in("ana", 5)
    term.hand_in("ana", 6)
    term.regrade()
    term.adjust("ana", exercise="lab_1", score=2)
    assert term.points() == {"ana": "may_be_better"}
