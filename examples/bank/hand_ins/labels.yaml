# Made-up hand-ins, model-labelled from the release alone, before grading.
# Each folder maps to the exercises that should lose points.
right_property: []
right_leftover_tests: []
right_transfer_catches: []
wrong_shared_history: [Account]
wrong_cannot_empty: [Account]
wrong_deposit_first: [transfer]
