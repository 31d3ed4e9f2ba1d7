"""Prints how many microseconds of processor time `duplicates` takes for 2,000 orders."""

import random
import time
import timeit

from orders import duplicates

ids = random.Random(1).choices(range(400), k=2000)
seconds = timeit.repeat(lambda: duplicates(ids), timer=time.process_time, number=1, repeat=3)
print(round(min(seconds) * 1e6))
