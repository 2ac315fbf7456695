"""Prints the most frequent words of some text files: python -m firesteel wordcount.py PATH"""

import sys
from operator import add

from pyspark import SparkContext

with SparkContext(appName="wordcount") as sc:
    words = sc.textFile(sys.argv[1]).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(add)
    for word, count in counts.takeOrdered(20, key=lambda pair: (-pair[1], pair[0])):
        print(f"{count:>8} {word}")
