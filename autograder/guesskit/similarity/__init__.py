"""Find unusually similar work, and copies of the reference. Nothing here changes a grade.

`fingerprints` hashes each run of a program's tokens, in a way that renaming does not change.
`matching` finds works that share unusual fingerprints, and `find` runs both for a class. Here a
*fingerprint* is such a hash, as in Moss. It has nothing to do with a stage's fingerprint.

No library fits. copydetect 0.5 compares every pair of files and keeps a matrix of them, which is
quadratic, and has no discount for what a class shares. compare50 has one, but is under the GPL
and pins an old attrs that Jupyter's jsonschema cannot use. pycode-similar was last released in
2020. Moss clients upload students' work. So the method is written here, on NumPy.
"""
