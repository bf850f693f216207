from itertools import permutations


def all_codes():
    return ["".join(p) for p in permutations("0123456789", 4) if p[0] != "0"]


_VALID = set(all_codes())


def is_valid_code(code):
    return code in _VALID
