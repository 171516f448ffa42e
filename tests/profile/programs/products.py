# SPDX-License-Identifier: GPL-2.0-or-later
"""`products.py SECONDS` takes turns at products of matrices and a plain loop, and prints the CPU time of the products."""
import sys
import time

import numpy

matrix = numpy.random.rand(700, 700)
result = matrix.copy()
products_s = 0
while time.process_time() < float(sys.argv[1]):
    before_s = time.process_time()
    numpy.matmul(matrix, matrix, out=result)
    products_s += time.process_time() - before_s
    total = 0
    for number in range(150000):
        total += number
print("truth", products_s)
