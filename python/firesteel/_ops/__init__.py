"""The methods of `RDD` and some of `SparkContext`, as functions that take `self`.

They need those classes for their annotations alone. The functions that they send to tasks are at
module level, which makes them cheap to pickle.
"""
