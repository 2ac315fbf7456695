"""The methods of `RDD` and the sources of `SparkContext`, as functions that take `self`.

They only build plans, and so need those classes for their annotations alone. The functions that
they send to tasks are at module level, which makes them cheap to pickle.
"""
