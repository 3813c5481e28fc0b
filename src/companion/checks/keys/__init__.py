"""Each exercise's data and answers, as ``build_exercise_<number>(seed)``. Students use `checks`.

Stored grading keys depend on each seed's data and on the names of the parts, so neither may change.
"""
