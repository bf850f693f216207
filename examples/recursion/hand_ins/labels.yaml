# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_strings: []
right_named_sorted: []
right_own_tests: []
wrong_loop: [digit_sum]
wrong_base_case: [digit_sum]
wrong_pops_inputs: [merge]
