class Account(object):
    def __init__(self, owner, balance=0):
        self.owner, self._start, self.history = owner, balance, list()

    @property
    def balance(self):
        return self._start + sum(self.history)

    def deposit(self, amount):
        if not amount > 0:
            raise ValueError
        self.history += [amount]
        return self.balance

    def withdraw(self, amount):
        if self.balance < amount:
            raise InsufficientFunds(self.balance, amount)
        self.history += [-amount]
        return self.balance

    def __repr__(self):
        return "%s: %s" % (self.owner, self.balance)


class InsufficientFunds(ValueError):
    def __init__(self, have, want):
        super().__init__(f"have {have}, want {want}")


def transfer(giver, taker, amount):
    giver.withdraw(amount)
    taker.deposit(amount)
