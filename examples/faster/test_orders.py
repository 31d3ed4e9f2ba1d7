import unittest

from orders import duplicates


class Duplicates(unittest.TestCase):
    def test_each_is_given_once_in_order(self):
        self.assertEqual(duplicates([7, 3, 3, 9, 7, 7]), [7, 3])

    def test_there_may_be_none(self):
        self.assertEqual(duplicates([1, 2, 3]), [])
