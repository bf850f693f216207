# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_typed_out: []
right_loops: []
right_helper: []
wrong_alias: [scaled]
wrong_floor_division: [factor]  # changed after grading: the others are lent a right `factor`
wrong_sorted_by_amount: [shopping_list]
