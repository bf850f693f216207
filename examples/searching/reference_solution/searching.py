needs = "b"
most_looks = 10
