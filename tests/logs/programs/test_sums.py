"""A test suite whose names and messages are about errors."""
import unittest


class Sums(unittest.TestCase):
    def test_no_segmentation_fault(self):
        """Segmentation fault is not raised for empty input"""
        self.assertEqual(sum([]), 0)

    def test_errors(self):
        """TypeError: text cannot be summed"""
        self.assertRaises(TypeError, sum, ["a"])


class Wrong(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(sum([1, 1]), 3)
