# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_in_place: []
right_computed: []
right_halving: []
wrong_choice: [needs]
wrong_rounded_down: [most_looks]
wrong_no_quotes: [needs]
