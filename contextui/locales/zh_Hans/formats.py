# Django leaves Chinese numbers ungrouped, and 1000000 is hard to read.
THOUSAND_SEPARATOR = ","
NUMBER_GROUPING = 3
