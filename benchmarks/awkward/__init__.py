"""Auto's model beside a default forest, on awkward but ordinary shapes of data."""
