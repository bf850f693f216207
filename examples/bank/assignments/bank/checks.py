import contextlib

import pytest

from guesskit.checks import exercise


@pytest.fixture
def account(student):
    return student.Account("Ann", 10)


@exercise("Account")
class TestAccount:
    def test_new(self, student, account):
        """A new account has its owner, and a balance that is 0 unless one is given."""
        assert str(account) == "Ann: 10"
        assert student.Account(owner="Bo").balance == 0

    def test_changes(self, student, account):
        """Money can be put in and taken out, down to 0. Each account has its own history."""
        account.deposit(5)
        account.withdraw(15)
        assert account.balance == 0
        assert account.history == [5, -15]
        assert student.Account("Bo").history == []

    @pytest.mark.parametrize("amount", [-1, 0])
    def test_bad_deposit(self, account, amount):
        """A deposit must be above 0."""
        with pytest.raises(ValueError):
            account.deposit(amount)

    def test_overdraft(self, student, account):
        """Taking out too much raises InsufficientFunds, and changes nothing."""
        with pytest.raises(student.InsufficientFunds):
            account.withdraw(11)
        assert account.balance == 10
        assert account.history == []


@exercise("transfer")
@pytest.mark.parametrize(("amount", "left"), [(4, 6), (11, 10)])
def test_transfer(student, account, amount, left):
    """What one account loses, the other gains."""
    other = student.Account("Bo")
    with contextlib.suppress(Exception) if amount > 10 else contextlib.nullcontext():
        student.transfer(account, other, amount)
    assert account.balance == left
    assert other.balance == 10 - left
