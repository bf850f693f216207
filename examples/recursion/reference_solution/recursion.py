def digit_sum(number):
    """Return the sum of the digits of a whole number that is 0 or more."""
    if number < 10:
        return number
    return number % 10 + digit_sum(number // 10)


def merge(left, right):
    """Return one sorted list with the items of two sorted lists. Leave those as they are."""
    if not left or not right:
        return left + right
    if left[0] <= right[0]:
        return [left[0]] + merge(left[1:], right)
    return [right[0]] + merge(left, right[1:])
